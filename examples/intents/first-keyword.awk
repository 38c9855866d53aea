# Names the intent of the first keyword that the message contains.
{ text = text " " tolower($0) }
END {
  count = split("pin:change_pin|exchange:exchange_rate|refund:request_refund|twice:transaction_charged_twice|" \
    "declined:declined_card_payment|top:top_up_failed|transfer:pending_transfer|stolen:lost_or_stolen_card|" \
    "lost:lost_or_stolen_card|account:terminate_account|card:card_arrival", rules, "|")
  for (i = 1; i <= count; i++) {
    split(rules[i], rule, ":")
    if (index(text, rule[1])) { print rule[2]; exit }
  }
  print "unknown"
}
