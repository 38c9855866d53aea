id: worked-examples
title: Do worked examples route more tickets correctly?
hypothesis: Examples carry over to tickets that the model has not seen.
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
  examples:
    env:
      INSTRUCTIONS: >-
        Route this ticket to a bicycle shop: workshop, orders or accounts. Answer with the one word. Examples:
        "The pedal creaks." is workshop. "Do you sell child seats?" is orders. "My receipt shows the wrong
        tax." is accounts. "The hub is loose." is workshop. "Which courier has my box?" is orders. "I can't
        log in on my phone." is accounts.
outcomes:
  routed: { when: { output: { equals: "{{team}}" } } }
stages:
  - cases: ../cases/tickets.csv
contained: false
