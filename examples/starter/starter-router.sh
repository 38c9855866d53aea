# A made-up subject. Replace it with a command that runs your agent.
message=$(cat)
[ "$IGNORE_CASE" = yes ] && message=$(printf %s "$message" | tr '[:upper:]' '[:lower:]')
case $message in
  *refund* | *invoice* | *charge*) echo billing ;;
  *password* | *login* | *locked*) echo accounts ;;
  *parcel* | *deliver* | *tracking*) echo shipping ;;
  *) echo general ;;
esac
