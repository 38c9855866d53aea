import { Archive } from "../../archive/ideas/archive.ts";
import { findLab } from "../../lab/lab.ts";
import { ideaJson, ideaText } from "../../reports/ideas.ts";
import type { Common } from "../command.ts";
import type { Result } from "../output.ts";

export function run(options: Common, id: string): Result {
  const idea = new Archive(findLab(options.lab)).get(id);
  return { json: { ...ideaJson(idea), history: idea.history }, text: ideaText(idea) };
}
