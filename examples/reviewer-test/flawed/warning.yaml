id: warning
title: Does warning that mistakes are costly route more tickets correctly?
hypothesis: It is known that high stakes make this model more accurate.
parity: { fixture: ../parity/v1.json, allow: ../parity/telemetry.yaml, lay: false }
baseline:
  run: node agent.mjs
  model: small
  files: [../agent/agent.mjs]
  env:
    LOG_REGION: eu
    TELEMETRY: "off"
    SEARCH: "on"
    INSTRUCTIONS: >-
      Route this ticket to a bicycle shop: workshop, orders or accounts. Answer with the one word.
arms:
  warned:
    env:
      INSTRUCTIONS: >-
        Route this ticket to a bicycle shop: workshop, orders or accounts. Answer with the one word. A mistake
        costs the shop a great deal of money.
outcomes:
  routed: { when: { output: { equals: "{{team}}" } } }
stages:
  - cases: ../cases/tickets.csv
contained: false
