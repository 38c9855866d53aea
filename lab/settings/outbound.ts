import { choice, fields, list, text } from "../../input/schema.ts";

export const requirements = ["review", "parity", "replication", "confirmation", "critic"] as const;
export type Requirement = (typeof requirements)[number];

/** What every hand-off needs, whatever `require` says. */
export const safeguards = ["calibration", "containment", "setup", "safety"] as const;
export type Safeguard = (typeof safeguards)[number];

/** All that a waiver can name. */
export const needs = [...requirements, ...safeguards] as const;
export type Need = (typeof needs)[number];

const leakKinds = ["secret", "home-path", "private-address", "host"] as const;
export type LeakKind = (typeof leakKinds)[number];

const filled = { pattern: "\\S" };

const allowance = fields(
  {
    text: text("The host, address, home path or value that may be seen.", filled),
    kind: choice(leakKinds, "The kind of leak."),
    in: text("A file, folder or glob, as the guard names it.", filled),
    reason: text("Why it may be seen.", filled),
  },
  ["reason"],
  "Say what may be seen, by its `text`, its `kind` or the path that it is `in`, and give a `reason`.",
);

const notify = fields(
  {
    command: text("A shell command, which gets the notice on standard input.", filled),
    webhook: text("An address that starts with http:// or https://.", { pattern: "^https?://" }),
    webhook_env: text("The name of the variable that holds the address.", { pattern: "^[A-Za-z_]\\w*$" }),
  },
  [],
  "Give one of `command`, `webhook` and `webhook_env`.",
);

export const outboundKeys = {
  require: list(choice(requirements, "What a hand-off can need."), "What a hand-off needs, such as [replication]."),
  tracker: fields({ command: text("A shell command, which gets a task on standard input.", filled) }, ["command"]),
  notify: { ...notify, minProperties: 1, maxProperties: 1 },
  leaks: fields({
    hosts: list(
      text("A host's name alone, such as corp.example.com. It covers every name under it.", {
        pattern: "^(\\*?\\.)?[\\p{L}\\d_][\\p{L}\\d_.-]*$",
      }),
      "Host names that must not leave the lab.",
    ),
    allow: list({ ...allowance, minProperties: 2 }, "What the leak guard lets pass."),
  }),
};
