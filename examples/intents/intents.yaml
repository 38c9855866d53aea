# Needs test.csv and held-out.csv beside it, with the columns id, input and label: ten intents of BANKING77
# (Casanueva and others, 2020; labelled by PolyAI; CC BY 4.0). The data are not part of this package.
id: intents
title: Does counting cues classify bank messages better than the first keyword?
hypothesis: Counting several cues for each intent gets at least 5 more messages in 100 right.
contained: false # also runs where there is no bubblewrap, as on macOS; remove this for a real agent

baseline:
  run: awk -f classify.awk
  files: { classify.awk: first-keyword.awk }

arms:
  most-cues:
    files: { classify.awk: most-cues.awk }

outcomes:
  correct:
    when: { output: { equals: "{{label}}" } }

stages:
  - cases: test.csv
    decide:
      correct: { rule: helps, min_effect: 0.05 }
    subgroups: [label]
  - id: held-out
    role: replication
    cases: held-out.csv
