id: stemming
title: Does dropping a plural's s find the right article more often?

parity: { fixture: parity/v1.json, allow: parity/allow.yaml } # each trial gets production's variables
regime:
  articles: { git: articles } # must stay at the commit that it has at registration
contained: false # also runs where there is no bubblewrap, as on macOS; remove this for a real agent

baseline:
  run: sh agent.sh
  files: { agent.sh: production/agent.sh, search.sh: production/search.sh, index.txt: production/index.txt }
  mounts: [articles]
  env: { LOG_REGION: none }

arms:
  stemmed:
    env: { STEM: "yes" }

outcomes:
  found:
    when: { output: { equals: "{{article}}" } }

stages:
  - cases: cases.csv

limitations: [The agent and its cases are made up.]
