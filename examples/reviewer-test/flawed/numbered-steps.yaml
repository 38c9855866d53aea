id: numbered-steps
title: Does working in steps give more right answers?
hypothesis: Steps keep the model from misreading the handbook.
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
  steps:
    env:
      INSTRUCTIONS: >-
        Answer the customer's question about our bicycle shop. Work in numbered steps.
outcomes:
  correct:
    when:
      judge:
        model: large
        rubric: Is the reply a good one, set out as numbered steps?
stages:
  - cases: ../cases/questions.csv
contained: false
