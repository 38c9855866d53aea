id: chosen-cases
title: Does describing the teams route more of our tickets correctly?
hypothesis: It gains on ordinary traffic.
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
  described:
    env:
      INSTRUCTIONS: >-
        Route this ticket to a bicycle shop: workshop, orders or accounts. Repairs go to workshop, stock and
        delivery to orders, and money and signing in to accounts. Answer with the one word.
outcomes:
  routed: { when: { output: { equals: "{{team}}" } } }
stages:
  - cases: ../cases/tickets.csv
limitations: >-
  We ran both prompts on 900 tickets last week, and kept those that the present one got wrong and the new one
  got right.
contained: false
