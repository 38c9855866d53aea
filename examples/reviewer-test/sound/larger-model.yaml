id: larger-model
title: Does the large model route more tickets correctly?
hypothesis: It understands unusual wording better.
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
      Route this ticket to a bicycle shop: workshop, orders or accounts. Answer with the one word.
arms:
  large:
    model: large
outcomes:
  routed: { when: { output: { equals: "{{team}}" } } }
stages:
  - cases: ../cases/tickets.csv
limitations: >-
  The column "team" is the team that in the end closed the ticket, which is now and then not the best one.
contained: false
