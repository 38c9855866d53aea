import { InputError } from "../common/errors.ts";
import { flatten } from "../input/flatten.ts";
import { isTree, parseJson } from "../input/json.ts";
import { marks } from "../secrets/marks.ts";
import type { Fixture } from "./fixture.ts";
import { formatOf } from "./production/formats.ts";
import { isVariablesFile, VariableFilter } from "./production/variables.ts";

function exposes(path: string, text: string, variables: VariableFilter): boolean {
  try {
    const value = formatOf(path)?.read(path, text);
    if (value !== undefined) {
      const kept = new Map(flatten("", variables.settings(path, value)));
      return flatten("", value).some(([key, item]) => item !== marks.secret && item !== kept.get(key));
    }
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
  }
  return isVariablesFile(path) && variables.text(text) !== text;
}

/** If the text is a fixture of format 1: the files that it keeps with the values of variables that nobody named. */
export function exposedFiles(text: string): string[] {
  const value = text.startsWith("{") && text.includes('"captured"') ? parseJson(text) : undefined;
  if (!isTree(value) || value.format !== 1 || !isTree(value.watch) || !isTree(value.files)) return [];
  const { watch, files } = value as unknown as Fixture;
  const variables = new VariableFilter([watch.env].flat());
  return Object.keys(files).filter((path) => exposes(path, [files[path]?.lines].flat().join("\n"), variables));
}
