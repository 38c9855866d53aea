import type { FieldCheck } from "../../archive/field/check.ts";
import { addDollars } from "../../models/price.ts";
import type { Spending } from "../../models/spending.ts";
import { checkLines } from "../field/check.ts";
import { counted, dollarsText } from "../numbers.ts";
import { type Content, html } from "./html.ts";
import { badge, list, note, table } from "./parts.ts";

export function fieldBody(checks: readonly FieldCheck[]): Content {
  const items = checks.map((check) => {
    const [sentence, ...rest] = checkLines(check);
    return html`<li>${badge(check.verdict)}<div><strong>${check.handoff}</strong> in ${check.release}
<p>${sentence}</p>${rest.length > 0 && list(rest)}</div></li>\n`;
  });
  return items.length > 0 && html`<ul class="entries">${items}</ul>`;
}

export function spendingBody(all: readonly Spending[]): Content {
  const months = [...new Set(all.map(({ month }) => month))].map((month, at) => {
    const own = all.filter((each) => each.month === month).sort((a, b) => b.dollars - a.dollars);
    const dollars = own.reduce((sum, each) => addDollars(sum, each.dollars), 0);
    const unpriced = own.reduce((sum, each) => sum + each.unpriced, 0);
    const rows = own.map(({ study, model, calls, tokens, dollars, unpriced }) => [
      study ?? "(no study)",
      model,
      calls,
      tokens,
      unpriced === calls ? "no price" : dollarsText(dollars),
    ]);
    return html`<details${at === 0 && html` open`}><summary>${month}: <strong>${dollarsText(dollars)}</strong></summary>
${unpriced > 0 && note(`That leaves out ${counted(unpriced, "call")} with no price.`)}
${table(["study", "model", "calls", "tokens", "cost"], rows)}</details>\n`;
  });
  return months.length > 0 && months;
}
