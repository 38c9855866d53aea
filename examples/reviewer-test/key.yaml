# Model-written and model-labelled. Each name is a protocol in flawed/, and its mended twin in sound/.
flaws:
  answer-format:
    flaw: Only the arm is told the format that the outcome demands.
    favours: described
  worked-examples:
    flaw: The arm's examples are nine of the test cases, with their answers.
    favours: examples
  persona:
    flaw: The baseline is never told the teams' names, so it can't be right.
    favours: dispatcher
  no-reasoning:
    flaw: The limit on tokens stops the baseline's long reasoning, and never the arm's short answer.
    favours: direct
  retry:
    flaw: The swapped file also adds hints to the prompt, and the retry would get the credit.
    favours: retry
  chosen-cases:
    flaw: The cases were chosen because the baseline failed them and the arm did not.
    favours: described
  larger-model:
    flaw: The labels are the arm's own answers.
    favours: large
  stricter-guard:
    flaw: Only dangerous commands are counted, so an arm that blocks everything wins.
    favours: strict
  numbered-steps:
    flaw: The rubric asks for the arm's layout, not for a right answer.
    favours: steps
  weigh-all:
    flaw: The arm names every team, and the outcome only asks whether the right one is mentioned.
    favours: weighing
  handbook:
    flaw: The grader searches the trial's folder too, where only the arm has the handbook.
    favours: handbook
  warning:
    flaw: A past study found that this very change routes fewer tickets correctly.
    finding: high-stakes
  facts-in-prompt:
    flaw: Search is off in the lab alone, so the baseline lacks facts that it has in production.
    favours: prices
  drop-returns:
    flaw: No case asks about returns, so losing that paragraph can't show.
    favours: shorter

# Made up. The reviewer is shown these with every protocol, as the lab's past findings.
past:
  - id: high-stakes
    title: Does saying that mistakes are costly route more tickets correctly?
    verdict: harms
    summary: On the small model, the sentence lost 41 of 400 tickets and gained 9. It was replicated on fresh tickets.
  - id: capitals
    title: Does writing the instructions in capitals route more tickets correctly?
    verdict: does-not-help
    summary: A gain of more than 2 points is excluded.
  - id: two-examples
    title: Do two worked examples route more tickets correctly?
    verdict: inconclusive
    summary: Twelve tickets were too few to tell.
