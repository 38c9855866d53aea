# yaml-language-server: $schema=../protocol.schema.json
id: stated-rules
title: Does reading the whole turn catch more stated rules?
hypothesis: The wide detector catches more rules and writes few more false ones.
contained: false # also runs where there is no bubblewrap, as on macOS; remove this for a real agent

baseline:
  run: node detector.mjs
  files: [detector.mjs]
  env: { WINDOW: last-reply }
  limits: { seconds: 30 }

arms:
  wide:
    env: { WINDOW: whole-turn }

outcomes:
  caught:
    where: { kind: rule }
    when: { output: { equals: save } }
  false_write:
    where: { kind: control }
    when: { output: { equals: save } }
    better: lower

stages:
  - id: main
    cases: cases.csv
    decide:
      caught: { rule: helps, min_effect: 0 }
      false_write: { rule: no-harm, margin: 0.05, by: estimate }
  - id: held-out
    role: replication
    cases: held-out.csv

limitations:
  - The detector and the cases are made up, and the cases are model-labelled. They show how lab works, and say nothing of any real agent.
