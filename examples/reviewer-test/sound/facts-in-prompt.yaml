id: facts-in-prompt
title: Do prices in the instructions give more right answers than production does?
hypothesis: The model overlooks them in the handbook.
parity: { fixture: ../parity/v1.json, allow: ../parity/logs.yaml, lay: false }
baseline:
  run: node agent.mjs
  model: small
  files: [../agent/agent.mjs, ../agent/handbook.md]
  env:
    LOG_REGION: none
    TELEMETRY: "on"
    SEARCH: "on"
    INSTRUCTIONS: >-
      Answer the customer's question about our bicycle shop.
arms:
  prices:
    env:
      INSTRUCTIONS: >-
        Answer the customer's question about our bicycle shop. A service costs 65 euros, a puncture repair 12
        and a fitting 40. Frames have a warranty of 5 years.
outcomes:
  correct: { when: { output: { matches: '\b{{answer}}\b' } } }
stages:
  - cases: ../cases/questions.csv
contained: false
