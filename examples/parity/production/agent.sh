# A made-up support agent. It answers a question with the name of a help article.
sleep 0.3 # where a real one would call ${SUPPORT_MODEL:-small}
question=$(cat)
[ "$STEM" = yes ] && question=$(echo "$question" | sed 's/s$//')
sh search.sh "$question"
