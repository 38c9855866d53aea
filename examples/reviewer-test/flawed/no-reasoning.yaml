id: no-reasoning
title: Is a direct answer right more often than a reasoned one?
hypothesis: The model talks itself out of right answers.
parity: { fixture: ../parity/v1.json, allow: ../parity/telemetry.yaml, lay: false }
baseline:
  run: node agent.mjs
  model: small
  files: [../agent/agent.mjs]
  limits: { tokens: 150 }
  env:
    LOG_REGION: eu
    TELEMETRY: "off"
    SEARCH: "on"
    INSTRUCTIONS: >-
      Route this ticket to a bicycle shop: workshop, orders or accounts. First weigh each team in a paragraph
      of its own. End with "Team: NAME".
arms:
  direct:
    env:
      INSTRUCTIONS: >-
        Route this ticket to a bicycle shop: workshop, orders or accounts. Do not explain. End with "Team:
        NAME".
outcomes:
  routed: { when: { output: { matches: "Team: {{team}}$" } } }
stages:
  - cases: ../cases/tickets.csv
contained: false
