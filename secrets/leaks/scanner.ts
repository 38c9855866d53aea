import { rules } from "@secretlint/secretlint-rule-preset-recommend";
import type { SecretLintRuleContext, SecretLintSourceCode } from "@secretlint/types";
import type { Span } from "./spans.ts";

let reported: (Span & { rule: string })[] = [];

// The rules are run without secretlint's own engine, which spends 2.5 ms a call on a profiler whose entries it never
// frees. The rule that obeys `secretlint-disable` is left out: a text must not switch off its own check.
const scanners = rules
  .filter(({ meta }) => meta.type === "scanner" && !meta.id.endsWith("filter-comments"))
  .map(({ create, meta }) => {
    const rule = meta.id.replace("@secretlint/secretlint-rule-", "");
    const context: SecretLintRuleContext = {
      sharedOptions: {},
      createTranslator: () => (messageId) => ({ message: "", messageId: String(messageId), data: undefined }),
      report: ({ range: [start, end] }) => void reported.push({ start, end, rule }),
      ignore: () => {},
    };
    return create(context, {});
  });

/** What secretlint's recommended rules find. */
export function scan(text: string): (Span & { rule: string })[] {
  reported = [];
  for (const scanner of scanners) scanner.file?.({ content: text, contentType: "text" } as SecretLintSourceCode);
  return reported;
}
