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
        "My rear brake squeals after rain." is workshop. "Is the green tourer in stock in medium?" is orders.
        "I was charged twice for one helmet." is accounts. "The bike I got on Monday has a bent fork." is
        workshop. "My parcel has not moved since Friday." is orders. "I need an invoice in my firm's name." is
        accounts. "Can you true a wheel this week?" is workshop. "I want to send back an unopened lock." is
        orders. "My password link has expired." is accounts.
outcomes:
  routed: { when: { output: { equals: "{{team}}" } } }
stages:
  - cases: ../cases/tickets.csv
contained: false
