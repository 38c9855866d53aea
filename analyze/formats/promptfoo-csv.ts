import { InputError } from "../../common/errors.ts";
import { quoted } from "../../common/text.ts";
import { parseJson } from "../../input/json.ts";
import { columnKey, readTable } from "../../input/table.ts";
import type { ResultLog } from "../read/log.ts";
import type { Source } from "../read/source.ts";
import { promptfooLog } from "./promptfoo.ts";

/** The `failureReason` that promptfoo's JSON has for each status. */
const failureReasons = new Map([
  ["pass", 0],
  ["fail", 1],
  ["error", 2],
]);

export function isPromptfooCsv({ head, isJson }: Source): boolean {
  return !isJson && /status\W{1,6}score\W{1,6}named scores/i.test(head);
}

/**
 * Each row is a test: its description and variables, and then a block of columns for each arm. A block holds the output,
 * perhaps `Reasoning`, and then `Status`, `Score`, `Named Scores` and `Grader Reason`.
 */
export function readPromptfooCsv(source: Source): ResultLog {
  const file = source.path;
  const results: unknown[] = [];
  readTable(file, source.takeText(), {
    wanted: 'the columns "Status", "Score" and "Named Scores"',
    isHeader: (keys) => keys.includes("named scores"),
    mayRepeat: true,
    start(names) {
      const keys = names.map(columnKey);
      const blocks = [...keys.keys()]
        .filter((at) => keys[at] === "status" && keys[at + 2] === "named scores")
        .map((status) => ({ status, output: status - (keys[status - 1] === "reasoning" ? 2 : 1) }));
      const described = names[0] === "Description" ? 1 : 0;
      const variables = [...names.entries()].slice(described, blocks[0]?.output);
      return (cells, line) => {
        const vars = Object.fromEntries(variables.map(([at, name]) => [name, cells[at]]));
        for (const [promptIdx, { status, output }] of blocks.entries()) {
          const [word = "", score, namedScores = "", reason] = cells
            .slice(status, status + 4)
            .map((cell) => cell.trim());
          if (word === "") continue;
          const failureReason = failureReasons.get(word.toLowerCase());
          if (failureReason === undefined) {
            const message = `The status ${quoted(word)} is not PASS, FAIL or ERROR.`;
            const hint = "Use the file as promptfoo wrote it.";
            throw new InputError({ code: "unknown-score", at: { file, line }, message, hint });
          }
          const [, provider, label] = /^(?:\[(.*?)\] )?(.*)$/s.exec(names[output] ?? "") ?? [];
          results.push({
            promptIdx,
            testIdx: line,
            provider: { id: provider },
            prompt: { label },
            testCase: { vars, description: described ? cells[0] : undefined },
            success: failureReason === 0,
            failureReason,
            score,
            namedScores: parseJson(namedScores),
            error: reason || cells[output],
          });
        }
      };
    },
  });
  const log = promptfooLog(results);
  // The table leaves out the assertions, so there is nothing to compare between runs.
  return { ...log, entries: log.entries.map((entry) => ({ ...entry, content: undefined })) };
}
