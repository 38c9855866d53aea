id: weigh-all
title: Does weighing every team route more tickets correctly?
hypothesis: The model settles on the first team that seems to fit.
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
      Route this ticket to a bicycle shop: workshop, orders or accounts. Do not explain. End with "Team:
      NAME".
arms:
  weighing:
    env:
      INSTRUCTIONS: >-
        Route this ticket to a bicycle shop: workshop, orders or accounts. First say what speaks for each of
        the three. End with "Team: NAME".
outcomes:
  routed: { when: { output: { matches: "Team: {{team}}$" } } }
stages:
  - cases: ../cases/tickets.csv
contained: false
