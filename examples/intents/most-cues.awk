# Counts each intent's cues in the message, and names the intent with the most.
function score(intent, cues,    copy, found) {
  copy = text
  found = gsub(cues, "", copy)
  if (found > most) { most = found; best = intent }
}
{ text = text " " tolower($0) " " }
END {
  best = "unknown"
  score("change_pin", "[^a-z]pin[^a-z]")
  score("top_up_failed", "top.?up|topp")
  score("exchange_rate", "exchange|[^a-z]rates?[^a-z]|currenc")
  score("transaction_charged_twice", "twice|double|duplicate|two times|multiple|more than once|same ")
  score("request_refund", "refund|money back|return|cancel")
  score("terminate_account", "delet|clos(e|ing)|terminat|get rid|remove")
  score("lost_or_stolen_card", "stole|lost|missing|can't find|cannot find|freeze")
  score("pending_transfer", "transfer|pending")
  score("declined_card_payment", "declin|denied|reject|not work|n't work|go through|not accept")
  score("card_arrival", "arriv|deliver|track|receive|waiting|mail|new card|sent")
  print best
}
