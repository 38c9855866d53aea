import { flag, map, text } from "../../input/schema.ts";

/** Each operator's public SSH key, by name. */
export type Operators = Record<string, string>;

export const operatorKeys = {
  operators: map(
    text("A public SSH key, as in its .pub file: `ssh-ed25519 AAAA…`.", {
      pattern: "^(ssh|ecdsa|sk)-[\\w@.-]+ AAAA[A-Za-z0-9+/]+=*( [^\\n]*)?$",
    }),
    "Who may approve a halt, an amendment, an overruling or a waiver.",
    {
      propertyNames: {
        pattern: "^[A-Za-z0-9][\\w.@-]*$",
        description: "A name has letters, digits, `-`, `_`, `.` and `@`.",
      },
    },
  ),
  commit: flag("Commit a study to git when it is registered or amended, and when it ends. Default: false."),
};

/** Without the keys' comments, which name people's machines. Undefined if none are listed. */
export function operatorsIn({ operators = {} }: { operators?: Operators }): Operators | undefined {
  const keys = Object.entries(operators).map(([name, key]) => [name, key.split(" ", 2).join(" ")]);
  return keys.length > 0 ? Object.fromEntries(keys) : undefined;
}
