import fc from "fast-check";

// No piece is a path outside the file's folder, since a protocol reads the files that it names.
const pieces = fc.constantFrom(
  ...['"', "'", ",", ";", "\t", "\n", "\r", " ", ":", ": ", "- ", "[", "]", "{", "}", "{{", "}}", "\\", "#", "|", "$("],
  ...[
    "&a ",
    "*a",
    "<<: ",
    "!!",
    "? ",
    "---\n",
    "%",
    "<",
    ">",
    "`",
    "\0",
    "\ufeff",
    "\\ud800",
    "é",
    "😀",
    "0",
    "-",
    "e9",
  ],
);
const words = [
  "",
  " ",
  "__proto__",
  "constructor",
  "toString",
  "baseline",
  "{{a}}",
  "(",
  "1e999",
  "2027-13-45",
  "\ud800",
];
const odd = fc.constantFrom(...words, null, true, 0, -1, 0.5, 1e21, 1e308, [], {}, [[]], [null], [{}], { toString: 1 });

/** The text with a few stretches cut, repeated or replaced by punctuation. */
export function misspelt(text) {
  const edit = fc.tuple(fc.noBias(fc.nat(text.length)), fc.nat(12), fc.option(pieces, { freq: 3 }));
  const apply = (now, [at, length, piece]) =>
    now.slice(0, at) +
    (piece ?? now.slice(at, at + length).repeat(2 * (at % 2))) +
    now.slice(at + (piece ? length % 3 : length));
  return fc.array(edit, { minLength: 1, maxLength: 3 }).map((edits) => edits.reduce(apply, text));
}

function pathsIn(value) {
  const keys = typeof value === "object" && value !== null ? Object.keys(value) : [];
  return keys.flatMap((key) => [[key], ...pathsIn(value[key]).map((path) => [key, ...path])]);
}

function changed(value, [key, ...rest], how) {
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.entries(value).flatMap(([name, item]) => {
    if (name !== key) return [[name, item]];
    if (rest.length > 0) return [[name, changed(item, rest, how)]];
    return how.drops ? [] : [[how.name ?? name, "value" in how ? how.value : item]];
  });
  return Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
}

/** The value with a few parts dropped, renamed or of another type: it still parses, and so gets further in. */
export function misshapen(value) {
  const how = fc.oneof(
    { weight: 4, arbitrary: fc.record({ value: odd }) },
    fc.record({ name: fc.constantFrom(...words) }),
    fc.constant({ drops: true }),
  );
  const edit = fc.tuple(fc.noBias(fc.constantFrom(...pathsIn(value))), how);
  return fc
    .array(edit, { minLength: 1, maxLength: 2 })
    .map((edits) => edits.reduce((now, [path, change]) => changed(now, path, change), value));
}

/** Both kinds of damage to a value that `write` saves. */
export function damaged(value, write = JSON.stringify) {
  return fc.oneof(
    misspelt(write(value)),
    misshapen(value).map((each) => write(each)),
  );
}
