import { either, fields, list, map, nullable, number, type Schema, text } from "../../input/schema.ts";

export const namePattern = {
  pattern: "^[A-Za-z0-9][A-Za-z0-9_.-]{0,79}$",
  description: "Use up to 80 letters, digits, dots, hyphens and underscores, and start with a letter or digit.",
};
export const variablePattern = {
  pattern: "^[A-Za-z_][A-Za-z0-9_]*$",
  description: "A variable's name has letters, digits and underscores. Give the name alone, never its value.",
};
export const named = { propertyNames: namePattern };
export const anyText = (description?: string): Schema<string> => text(description, { minLength: 0 });
/** A blank command would exit 0, and so pass. */
export const filled = (description?: string): Schema<string> => text(description, { pattern: "\\S" });
export const oneOrMore = (description: string): Schema<string | string[]> =>
  either(filled(description), list(filled(), undefined, { minItems: 1 }));
export const paths = (description: string): Schema<string | string[] | Record<string, string | null>> =>
  either(text(description), either(list(text()), map(nullable(text()))));
export const promptText = (description: string): Schema<string | { file: string }> =>
  either(text(description), fields({ file: text("A text file, or PATH@REF for one as it was in git.") }, ["file"]));
export const seconds = (description: string): Schema<number> =>
  number(description, { exclusiveMinimum: 0, maximum: 604_800 });
