# With `claude` on PATH, in a copy of this folder:
#   lab check changelog.yaml --try && lab register changelog.yaml && lab run changelog
id: changelog
title: Does a CLAUDE.md line get Claude Code to keep the changelog?
hypothesis: Told to, it adds a changelog entry with its change, and gets the code right no less often.

baseline:
  agent: claude-code
  model: sonnet # through the gateway: the sandbox has no key and no other network
  files: { .: shop } # the repository is the working folder
  limits: { seconds: 300, calls: 30, dollars: 0.50 }

arms:
  with-line: # the lab checks by itself that the line is put before the model
    files: { CLAUDE.md: with-line.md }

outcomes: # the grader is laid into the folder after Claude Code has ended
  works:
    when: { ask: "node grade.mjs works {{id}}", files: { grade.mjs: hidden/grade.mjs } }
  logged:
    when: { ask: "node grade.mjs logged {{id}}", files: { grade.mjs: hidden/grade.mjs } }
  ran_tests: # described, and decides nothing
    when: { tool: { name: Bash, input: { json: command, contains: --test } } }

stages:
  - cases: tasks.csv
    decide:
      logged: { rule: helps, min_effect: 0.20 }
      works: { rule: no-harm, margin: 0.10, by: estimate }

budget: { study: 12 }
limitations: [The repository and its tasks are made up and small.]
