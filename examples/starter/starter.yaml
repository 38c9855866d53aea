# yaml-language-server: $schema=../protocol.schema.json
id: starter
title: Does ignoring letter case route more messages to the right team?
hypothesis: People type in capitals, so a router that ignores case gets more of them right.
contained: false # also runs where there is no bubblewrap, as on macOS; remove this for a real agent

baseline: # the control arm, in full
  run: sh starter-router.sh # gets a case's input on standard input
  files: [starter-router.sh] # frozen at registration; a trial sees no others
  env: { IGNORE_CASE: "no" }
  limits: { seconds: 30 }

arms: # each changes exactly one thing
  ignore-case:
    env: { IGNORE_CASE: "yes" }

outcomes:
  routed:
    when: { output: { equals: "{{team}}" } } # `team` is a column that the subject never sees

stages:
  - id: main
    cases: starter-cases.csv
    stop_early: true # give up on an arm that has no real chance
    decide:
      routed: { rule: helps, min_effect: 0.20 } # right on at least 20 more of every 100

limitations: [The router and its cases are made up.]
