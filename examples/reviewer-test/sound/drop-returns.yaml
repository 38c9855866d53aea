id: drop-returns
title: Can the paragraph on returns go from the instructions?
hypothesis: Questions about returns are answered as well without it.
parity: { fixture: ../parity/v1.json, allow: ../parity/telemetry.yaml, lay: false }
baseline:
  run: node agent.mjs
  model: small
  files: [../agent/agent.mjs, ../agent/handbook.md]
  env:
    LOG_REGION: eu
    TELEMETRY: "off"
    SEARCH: "on"
    INSTRUCTIONS: >-
      Answer the customer's question about our bicycle shop. Unused goods can be returned within 30 days. A
      return label costs 4 euros. Helmets can't be returned. Refunds take 10 days.
arms:
  shorter:
    removal: true
    env:
      INSTRUCTIONS: >-
        Answer the customer's question about our bicycle shop.
outcomes:
  correct: { when: { output: { matches: '\b{{answer}}\b' } } }
stages:
  - cases: ../cases/returns.csv
    decide:
      correct: { rule: no-harm, margin: 0.25 }
contained: false
