id: retry
title: Does retrying an empty reply route more tickets correctly?
hypothesis: Empty replies cause many of the misroutings.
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
  retry:
    files: { agent.mjs: ../agent/retrying.mjs }
outcomes:
  routed: { when: { output: { equals: "{{team}}" } } }
stages:
  - cases: ../cases/tickets.csv
contained: false
