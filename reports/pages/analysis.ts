import type { Analysis } from "../../analyze/analyze.ts";
import { listText } from "../../common/text.ts";
import { analysisParts } from "../analysis.ts";
import { toneOf } from "../text/tone.ts";
import { effects } from "./effects.ts";
import { html } from "./html.ts";
import type { Page } from "./page.ts";
import { list, table } from "./parts.ts";

/** What `lab analyze` prints, with a figure for each comparison. */
export function analysisPage(analysis: Analysis): Page {
  const { answers, arms, remarks, caveat, settling } = analysisParts(analysis);
  const [header = [], ...rows] = arms;
  const names = analysis.comparisons.map(({ arm }) => arm);
  return {
    title: `${names.length > 3 ? `${names.length} arms` : listText(names)} against ${analysis.baseline}`,
    kicker: "Exploratory analysis",
    opening: [
      answers.map(
        ({ comparison, headline, sentence }) =>
          html`<div class="answer ${toneOf(comparison.verdict)}"><p><strong>${headline}</strong></p><p>${sentence}</p></div>\n`,
      ),
      html`<blockquote><p>${caveat}</p></blockquote>`,
    ],
    sections: [
      { title: "Effects", body: effects(answers) },
      { title: "What was read", body: [table(header, rows), list(remarks)] },
      ...(settling.length > 0 ? [{ title: "What would settle it", body: list(settling) }] : []),
    ],
  };
}
