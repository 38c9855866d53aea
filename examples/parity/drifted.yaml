# The study as someone might set it up from memory. `lab parity check` refuses it.
id: stemming
parity: { fixture: parity/v1.json, allow: parity/old-allow.yaml, lay: false }
contained: false # also runs where there is no bubblewrap, as on macOS; remove this for a real agent

baseline:
  run: sh agent.sh
  files: { agent.sh: production/agent.sh, search.sh: production/search.sh }
  mounts: [articles]

arms:
  stemmed:
    env: { STEM: "yes" }

outcomes:
  found:
    when: { output: { equals: "{{article}}" } }

stages:
  - cases: cases.csv
