import { counted } from "../../common/text.ts";
import type { Study } from "../../studies/study.ts";
import { outcomeText, textsOf } from "../trials/texts.ts";
import type { Turn } from "../trials/transcript.ts";
import { type Notable, notablesOf, type TrialRow, trialsOf } from "../trials/trials.ts";
import { excerpt, type HtmlContent, html, type Markup } from "./html.ts";
import { badge, note, type Section } from "./parts.ts";

const maxPairs = 60;
const maxTurns = 24;
const maxCharacters = { summary: 200, text: 4000, turn: 1500 };

/** The pairs whose arms disagree, side by side, and the trials that fall short of a threshold. */
export function pairsSection(study: Study): Section {
  const found = trialsOf(study, { outputs: false });
  const all = notablesOf(found);
  const groups = new Map<string, Notable[]>();
  for (const each of all) {
    const key = JSON.stringify([each.result, each.arm.stage, each.arm.arm, each.outcome]);
    const group = groups.get(key) ?? [];
    group.push(each);
    groups.set(key, group);
  }
  // An even share, so that many gains can't crowd out a few losses, nor the reverse.
  const share = Math.max(1, Math.floor(maxPairs / groups.size));
  const shown = [...groups.values()].slice(0, maxPairs).map((group) => ({ group, some: group.slice(0, share) }));
  const left = all.length - shown.reduce((sum, { some }) => sum + some.length, 0);
  const hasPairs = study.protocol.arms.length > 1;
  const none =
    found.trials.length > 0 && !found.withheld
      ? `None, among ${counted(found.trials.length, "trial")}.`
      : "None so far.";
  return {
    title: hasPairs ? "Disagreeing pairs" : "Trials that fell short",
    body: [
      found.withheld && note(`Stage "${found.withheld}" is not decided yet, so its outputs and outcomes are left out.`),
      all.length === 0 && html`<p>${none}</p>`,
      left > 0 &&
        note(
          html`This page shows the first of each kind in the drawn order, and leaves out ${left} of ${all.length}. <code>lab trials ${study.id} --csv</code> lists every trial.`,
        ),
      shown.map(({ group, some }) =>
        some.map((each, at) => [at === 0 && heading(each, some.length, group.length), pair(study, each, at === 0)]),
      ),
    ],
  };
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
  const { output, stderr, transcript } = textsOf(study, row);
  return html`<div><h4>${row.arm}: ${outcomeText(study, row, outcome)} ${row.stop !== "completed" && badge(row.stop, "bad")}</h4>
${block(output.length > maxCharacters.text ? `output, whole in ${row.output_file}` : "output", output)}${stderr.trim() && block("standard error", stderr, maxCharacters.turn)}${turns(transcript)}</div>`;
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
