import { counted } from "../../common/text.ts";
import type { Study } from "../../studies/study.ts";
import { type Block, evidenceBlocks } from "../trials/evidence.ts";
import { outcomeText, readTexts } from "../trials/texts.ts";
import type { Turn } from "../trials/transcript.ts";
import { type Notable, notablesOf, type TrialRow, trialsOf } from "../trials/trials.ts";
import { diffExcerpt, excerpt, type HtmlContent, html, type Markup } from "./html.ts";
import { badge, note, type Section } from "./parts.ts";

const maxPairs = 60;
const maxFailedPairs = 20;
const maxTurns = 24;
const maxCharacters = { summary: 200, text: 4000, turn: 1500, diff: 12_000 };

/** The pairs whose arms disagree, side by side, the trials that fall short of a threshold, and the pairs that both failed. */
export function pairsSections(study: Study): Section[] {
  const found = trialsOf(study, { outputs: false });
  const all = notablesOf(found);
  const none =
    found.trials.length > 0 && !found.withheld
      ? `None, among ${counted(found.trials.length, "trial")}.`
      : "None so far.";
  const differing = {
    title: study.protocol.arms.length > 1 ? "Disagreeing pairs" : "Trials that fell short",
    body: [
      found.withheld && note(`Stage "${found.withheld}" is not decided yet, so its outputs and outcomes are left out.`),
      all.length === 0 && html`<p>${none}</p>`,
      pairs(study, all, maxPairs),
    ],
  };
  if (found.bothFailed.length === 0) return [differing];
  return [differing, { title: "Pairs that both arms failed", body: pairs(study, found.bothFailed, maxFailedPairs) }];
}

function pairs(study: Study, all: readonly Notable[], most: number): HtmlContent {
  const groups = new Map<string, Notable[]>();
  for (const each of all) {
    const key = JSON.stringify([each.result, each.arm.stage, each.arm.arm, each.outcome]);
    const group = groups.get(key) ?? [];
    group.push(each);
    groups.set(key, group);
  }
  // An even share, so that many gains can't crowd out a few losses, nor the reverse.
  const share = Math.max(1, Math.floor(most / groups.size));
  const shown = [...groups.values()].slice(0, most).map((group) => ({ group, some: group.slice(0, share) }));
  const left = all.length - shown.reduce((sum, { some }) => sum + some.length, 0);
  return [
    left > 0 &&
      note(
        html`This page shows the first of each kind in the drawn order, and leaves out ${left} of ${all.length}. <code>lab trials ${study.id} --csv</code> lists every trial.`,
      ),
    shown.map(({ group, some }) =>
      some.map((each, at) => [at === 0 && heading(each, some.length, group.length), pair(study, each, at === 0)]),
    ),
  ];
}

function heading({ result, outcome, arm }: Notable, shown: number, count: number): Markup {
  const size = `${shown < count ? `${shown} of ` : ""}${counted(count, result === "short" ? "trial" : "pair")}`;
  return html`<h3>${badge(result)} ${arm.arm} on ${outcome} <span class="note">stage ${arm.stage} · ${size}</span></h3>\n`;
}

function pair(study: Study, { outcome, baseline, arm }: Notable, isOpen: boolean): Markup {
  return html`<details class="pair"${isOpen && html` open`}>
<summary>Case <strong>${arm.case}</strong>${arm.repeat > 1 && `, repeat ${arm.repeat}`} <span class="note">${excerpt(arm.input, maxCharacters.summary)}</span></summary>
${block("input", arm.input)}
<div class="sides">${[baseline, arm].map((row) => row && side(study, row, outcome))}</div>
</details>\n`;
}

function block(label: string, text: string, most = maxCharacters.text): Markup {
  return html`<p class="label">${label}</p>${text.trim() ? html`<pre>\n${excerpt(text.trimEnd(), most)}</pre>` : note("(none)")}\n`;
}

function side(study: Study, row: TrialRow, outcome: string): Markup {
  const { output, stderr, transcript, ...evidence } = readTexts(study, row);
  return html`<div><h4>${row.arm}: ${outcomeText(study, row, outcome)} ${row.stop !== "completed" && badge(row.stop, "bad")}</h4>
${block(output.length > maxCharacters.text ? `output, whole in ${row.output_file}` : "output", output)}${stderr.trim() && block("standard error", stderr, maxCharacters.turn)}${evidenceBlocks(evidence).map(evidenceBlock)}${turns(transcript)}</div>`;
}

function evidenceBlock({ kind, label, text }: Block): Markup {
  const body = kind === "diff" ? diffExcerpt(text, maxCharacters.diff) : excerpt(text, maxCharacters.text);
  return html`<p class="label">${excerpt(label, maxCharacters.summary)}</p>${text.trim() && html`<pre class="${kind === "diff" && "diff"}">\n${body}</pre>`}\n`;
}

function turns(all: readonly Turn[]): HtmlContent {
  const told = (some: readonly Turn[]): Markup[] =>
    some.map(({ speaker, text }) => block(speaker, text, maxCharacters.turn));
  const body =
    all.length > maxTurns
      ? [
          told(all.slice(0, maxTurns / 2)),
          note(`${counted(all.length - maxTurns, "turn")} left out.`),
          told(all.slice(-maxTurns / 2)),
        ]
      : told(all);
  return (
    all.length > 0 && html`<details><summary>Transcript, ${counted(all.length, "turn")}</summary>${body}</details>`
  );
}
