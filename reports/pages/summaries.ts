import { sum } from "simple-statistics";
import { openQuestions, withdrawalOf } from "../../archive/handoffs/handoffs.ts";
import { counted } from "../../common/text.ts";
import type { FieldCheck } from "../../field/check.ts";
import { addDollars } from "../../models/price.ts";
import type { Spending } from "../../models/spending.ts";
import { checkLines } from "../field/check.ts";
import type { Funnel } from "../status/funnel.ts";
import { dollarsText } from "../text/numbers.ts";
import { type HtmlContent, html } from "./html.ts";
import { badge, list, note, table, time } from "./parts.ts";
import type { ListedHandoff } from "./source.ts";

export function funnelBody(funnel: Funnel): HtmlContent {
  const steps: [string, number][] = Object.entries(funnel);
  const most = Math.max(...steps.map(([, count]) => count));
  const row = ([name, count]: [string, number]): HtmlContent =>
    html`<tr><th scope="row">${name}</th><td>${count}</td>
<td><svg height="14" aria-hidden="true"><rect width="${count > 0 ? Math.max(0.5, (100 * count) / most) : 0}%" height="14" rx="3"/></svg></td></tr>\n`;
  return (
    most > 0 &&
    html`<table class="funnel"><tbody>${steps.map(row)}</tbody></table>
${note("It counts only the studies that came from an idea.")}`
  );
}

export function handoffsBody(all: readonly ListedHandoff[]): HtmlContent {
  const items = all.toReversed().map((handoff) => {
    const { id, title, status, since, waived, shipped, ticket, history } = handoff;
    const lines = [
      withdrawalOf(handoff) ?? (handoff.isOutdated && "Its study has been amended since, so it may yet be withdrawn."),
      waived.length > 0 && `Waived: ${waived.join(", ")}.`,
      status === "declined" && history.findLast((event) => event.type === "declined")?.reason,
      ...(status === "question" ? openQuestions(handoff).map((question) => `Asked: ${question}`) : []),
    ];
    const facts = [id, shipped && `shipped in ${shipped.release}`, ticket].map((fact) => fact && `${fact} · `);
    return html`<li>${badge(status)}<div><strong>${title}</strong>
${lines.map((line) => line && html`<p>${line}</p>`)}${note([facts, time(since)])}</div></li>\n`;
  });
  return items.length > 0 && html`<ul class="entries">${items}</ul>`;
}

export function fieldBody(checks: readonly FieldCheck[]): HtmlContent {
  const items = checks.map((check) => {
    const [sentence, ...rest] = checkLines(check);
    return html`<li>${badge(check.verdict)}<div><strong>${check.handoff}</strong> in ${check.release}
<p>${sentence}</p>${rest.length > 0 && list(rest)}</div></li>\n`;
  });
  return items.length > 0 && html`<ul class="entries">${items}</ul>`;
}

export function spendingBody(all: readonly Spending[]): HtmlContent {
  const months = [...new Set(all.map(({ month }) => month))].map((month, at) => {
    const own = all.filter((each) => each.month === month).sort((a, b) => b.dollars - a.dollars);
    const dollars = own.reduce((total, each) => addDollars(total, each.dollars), 0);
    const unpriced = sum(own.map((each) => each.unpriced));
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
