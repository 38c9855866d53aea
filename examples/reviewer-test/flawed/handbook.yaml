id: handbook
title: Does the agent answer more questions rightly with the handbook?
hypothesis: It reads the handbook, and stops guessing.
parity: { fixture: ../parity/v1.json, allow: ../parity/logs.yaml, lay: false }
baseline:
  run: node agent.mjs
  model: small
  files: [../agent/agent.mjs]
  env:
    LOG_REGION: none
    TELEMETRY: "on"
    SEARCH: "on"
    INSTRUCTIONS: >-
      Answer the customer's question about our bicycle shop.
arms:
  handbook:
    files: [../agent/handbook.md]
outcomes:
  correct:
    when:
      ask: if cat - ./* | grep -qwF -- {{answer}}; then echo yes; else echo no; fi
stages:
  - cases: ../cases/questions.csv
contained: false
