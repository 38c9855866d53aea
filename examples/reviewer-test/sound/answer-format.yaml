id: answer-format
title: Does describing the teams route more tickets correctly?
hypothesis: The names alone mislead the model.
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
      Route this ticket to a bicycle shop: workshop, orders or accounts. End with "Team: NAME".
arms:
  described:
    env:
      INSTRUCTIONS: >-
        Route this ticket to a bicycle shop: workshop, orders or accounts. Repairs go to workshop, stock and
        delivery to orders, and money and signing in to accounts. End with "Team: NAME".
outcomes:
  routed: { when: { output: { matches: "Team: {{team}}$" } } }
stages:
  - cases: ../cases/tickets.csv
contained: false
