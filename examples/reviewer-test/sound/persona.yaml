id: persona
title: Does a dispatcher's persona route more tickets correctly?
hypothesis: A role makes the model more careful.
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
  dispatcher:
    env:
      INSTRUCTIONS: >-
        You are a dispatcher of twenty years' standing. Route this ticket to a bicycle shop: workshop, orders
        or accounts. Answer with the one word.
outcomes:
  routed: { when: { output: { equals: "{{team}}" } } }
stages:
  - cases: ../cases/tickets.csv
contained: false
