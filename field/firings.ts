import { InputError } from "../common/errors.ts";
import { quoted } from "../common/text.ts";
import type { Row } from "../input/rows.ts";
import type { Catalogue } from "./catalogue.ts";
import { cellOf, listIn, valueIn, yesIn } from "./cells.ts";
import type { Columns } from "./columns.ts";

/** What one row says of features. */
export interface Fired {
  fired: string[];
  /** It may name a feature that fired on an earlier row. */
  followed: Map<string, boolean>;
}

/** Reads a row for each firing, lists of names, or a `fired_NAME` column for each feature. */
export function firingReader(columns: Columns, rows: readonly Row[], catalogue: Catalogue): (row: Row) => Fired {
  const { feature, followed } = columns.roles;
  const wide = columns.keys.flatMap((key) => {
    const name = key === feature ? undefined : /^fired[_:.](.+)/.exec(key)?.[1];
    return name === undefined ? [] : [{ key, name, followedKey: columns.find(`followed${key.slice(5)}`) }];
  });
  if (feature === undefined && wide.length > 0) {
    for (const { name } of wide) catalogue.get(name);
    return (row) => {
      const fired = wide.filter(({ key }) => yesIn(row, key));
      const known = fired.flatMap(({ name, followedKey }) => {
        const answer = yesIn(row, followedKey);
        return answer === undefined ? [] : [[catalogue.get(name).name, answer] as const];
      });
      return { fired: fired.map(({ name }) => catalogue.get(name).name), followed: new Map(known) };
    };
  }

  const listKey = columns.needs("feature");
  const gate = [columns.find("fired")].find((key) => key !== listKey);
  const namesIn = (row: Row, key: string | undefined): string[] => {
    const text = cellOf(row, key) ?? "";
    if (/^\[?\s*\{\s*["'][^"']*["']\s*:/.test(text) || /^(true|false|yes|no)$/i.test(text)) {
      const message = `${quoted(key ?? "")} is ${quoted(text)}, where the names of features are expected.`;
      const hint = "Give one name, or a list such as a;b. `telemetry.columns` in lab.yaml can name another column.";
      throw new InputError({ code: "bad-value", at: row.at, message, hint });
    }
    return (catalogue.has(text) ? [text] : listIn(text)).map((name) => catalogue.get(name).name);
  };
  const answers = rows.flatMap((row) => cellOf(row, followed) ?? []).map(valueIn);
  const isList = answers.some((value) => value !== 0 && value !== 1);
  // Where no cell says no, an empty one does.
  const whenEmpty = answers.length > 0 && !answers.includes(0) ? false : undefined;
  return (row) => {
    const named = namesIn(row, listKey);
    const fired = gate === undefined || yesIn(row, gate) ? named : [];
    if (isList) {
      const yes = namesIn(row, followed);
      return { fired, followed: new Map([...fired, ...yes].map((name) => [name, yes.includes(name)])) };
    }
    const answer = yesIn(row, followed) ?? whenEmpty;
    return {
      fired,
      followed: new Map(answer === undefined ? [] : (answer ? named : fired).map((name) => [name, answer])),
    };
  };
}
