id: any-case
title: Does ignoring letter case keep more stated rules?
contained: false # also runs where there is no bubblewrap, as on macOS; remove this for a real agent

baseline:
  run: grep -q $FLAGS always && echo save || echo skip
  env: { FLAGS: -w }
arms:
  any-case:
    env: { FLAGS: -wi }
outcomes:
  kept: { when: { output: { equals: save } } }
stages:
  - cases: cases.csv

field:
  measure: lost_rule
  better: lower
  min_effect: 0.05
  projections: { cost: +5% }

limitations:
  - The cases are made up and the telemetry is generated. They say nothing of any real agent.
