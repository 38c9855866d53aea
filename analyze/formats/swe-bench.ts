import { InputError } from "../../common/errors.ts";
import { quoted } from "../../common/text.ts";
import { isObject } from "../../input/json.ts";
import { field, fieldsAt, listAt, textAt } from "../read/json.ts";
import type { LoggedTrial, ResultLog } from "../read/log.ts";
import type { Layout } from "../read/run.ts";
import type { Source } from "../read/source.ts";

export function isSweBench({ json }: Source): boolean {
  const instances = isObject(json) ? Object.values(json) : [];
  const isDetails = instances.every(isObject) && instances.some((one) => field(one, "resolved") !== undefined);
  return isDetails || ["resolved_ids", "resolved"].some((key) => Array.isArray(field(json, key)));
}

/** A run's report, the leaderboard's bare list, or its details by instance. */
export function readSweBench({ path, json }: Source, layout: Layout): ResultLog {
  return { entries: report(path, json) ?? bareList(path, json, layout) ?? details(json), mainScore: "resolved" };
}

function entry(id: string, resolved: unknown, trouble?: LoggedTrial["trouble"]): LoggedTrial {
  const repo = id.replace(/-\d+$/, "").replace("__", "/");
  return { id, fields: { instance_id: id, repo }, scores: { resolved }, trouble };
}

function ids(value: unknown, ...keys: string[]): Set<string> {
  return new Set(keys.flatMap((key) => listAt(value, key)).map((id) => textAt(id)));
}

function report(file: string, value: unknown): LoggedTrial[] | undefined {
  if (!Array.isArray(field(value, "resolved_ids"))) return undefined;
  const resolved = ids(value, "resolved_ids");
  const failed = ids(value, "unresolved_ids", "empty_patch_ids");
  const errors = ids(value, "error_ids");
  const infrastructure = ids(value, "infra_failure_ids");
  const incomplete = ids(value, "incomplete_ids");
  const both = [...resolved].find((id) => failed.has(id) || errors.has(id));
  if (both !== undefined || !Array.isArray(field(value, "unresolved_ids"))) {
    throw new InputError({
      code: "bad-report",
      at: { file },
      message: `This SWE-bench report ${both === undefined ? "has no unresolved_ids" : `lists ${quoted(both)} as resolved and as not`}.`,
      hint: "Use the report as the harness wrote it.",
    });
  }
  const all = new Set([...ids(value, "submitted_ids"), ...resolved, ...failed, ...errors, ...incomplete]);
  return [...all].map((id) => {
    if (resolved.has(id)) return entry(id, true);
    if (infrastructure.has(id)) return entry(id, null, { mark: "fault", reason: "infra_failure_ids" });
    if (errors.has(id)) return entry(id, null, { mark: "error", reason: "error_ids" });
    if (failed.has(id)) return entry(id, false);
    // The rest were submitted, but lie outside the instances that were evaluated.
    return entry(id, null, { mark: incomplete.has(id) ? "unsubmitted" : "skipped", reason: "incomplete_ids" });
  });
}

function bareList(file: string, value: unknown, { caseList }: Layout): LoggedTrial[] | undefined {
  if (!Array.isArray(field(value, "resolved"))) return undefined;
  if (!caseList) {
    throw new InputError({
      code: "no-case-list",
      at: { file },
      message: "This SWE-bench file lists the resolved instances only, so the failures are unknown.",
      hint: "Give the benchmark's instance ids, one a line, with --case-list FILE.",
    });
  }
  const resolved = ids(value, "resolved");
  const unlogged = ids(value, "no_logs");
  return [...new Set([...caseList, ...resolved])].map((id) =>
    unlogged.has(id) ? entry(id, null, { mark: "error", reason: "no_logs" }) : entry(id, resolved.has(id)),
  );
}

function details(value: unknown): LoggedTrial[] {
  return Object.entries(fieldsAt(value)).map(([id, one]) => ({ ...entry(id, field(one, "resolved")), record: one }));
}
