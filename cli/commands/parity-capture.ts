import { resolve } from "node:path";
import type { AgentName } from "../../agents/agents.ts";
import { InputError } from "../../common/errors.ts";
import { optionalLab } from "../../lab/lab.ts";
import { type Capture, capture } from "../../parity/capture.ts";
import { partlyCompared } from "../../parity/facts.ts";
import { parityFolder } from "../../parity/releases.ts";
import { factValue, presenceLines } from "../../reports/parity/differences.ts";
import { marks } from "../../secrets/marks.ts";
import type { Common } from "../command.ts";
import { type Result, shortPath } from "../output.ts";

interface Options {
  preset?: AgentName;
  file?: string[];
  env?: string[];
  probe?: string[];
  drop?: string[];
  out?: string;
}

function probesOf(typed: readonly string[]): Record<string, string> {
  const probes = new Map<string, string>();
  for (const probe of typed) {
    const [, name, command] = /^([A-Za-z\d][\w-]*)=(.*\S.*)$/s.exec(probe) ?? [];
    if (!name || !command || probes.has(name)) {
      const message = name ? `Two probes are named "${name}".` : "A probe needs a name and a command.";
      throw new InputError({ code: "usage", message, hint: "Write each as in --probe 'node=node --version'." });
    }
    probes.set(name, command);
  }
  return Object.fromEntries(probes);
}

function lines({ file, fixture: { release, facts, files }, written, since, changes }: Capture): string[] {
  const changed = changes.map(
    ({ fact, before, after }) => `  ${fact}: ${factValue(fact, before)} → ${factValue(fact, after)}`,
  );
  const partly = presenceLines(partlyCompared(facts, files));
  const seen = partly.length > 0 ? " that can be compared" : "";
  if (!written && changed.length === 0)
    return [`Nothing${seen} has changed since release ${release} was captured.`, ...partly];
  if (!written) {
    return [
      `Release ${release} was captured before, and production has changed since:`,
      ...changed,
      ...partly,
      `${shortPath(file)} is left as it was. Capture under a new name.`,
    ];
  }
  const all = Object.entries(facts).map(([fact, value]) => `  ${fact}: ${factValue(fact, value)}`);
  const masked = Object.keys(files).filter((path) => files[path]?.lines.some((line) => line.includes(marks.secret)));
  return [
    `Captured release ${release} in ${shortPath(file)}.`,
    ...(since === undefined
      ? all
      : [changed.length > 0 ? `Changed since ${since}:` : `Nothing${seen} changed since ${since}.`]),
    ...changed,
    ...partly,
    ...(masked.length > 0 ? [`Secrets were masked in ${masked.join(", ")}.`] : []),
    ...(JSON.stringify([facts, files]).includes(marks.unnamed)
      ? [
          "A variable's value is stored only if `--env NAME` names it, or it is a model setting. Name those that are no secret and matter to the agent.",
        ]
      : []),
    `Read the fixture before you share it: a password in ordinary text can't be recognised. A protocol names it as \`parity: PATH/${release}.json\`.`,
  ];
}

export async function run(options: Common & Options, release: string): Promise<Result> {
  const { preset, file: files = [], env = [], probe = [], drop = [], out, lab } = options;
  const folder = resolve(out ?? parityFolder(optionalLab(lab) ?? "."));
  const captured = await capture({ release, folder, add: { preset, files, env, probes: probesOf(probe) }, drop });
  const { file, fixture, written, since = null, changes } = captured;
  return {
    json: {
      release,
      file,
      written,
      facts: fixture.facts,
      presenceOnly: partlyCompared(fixture.facts, fixture.files),
      since,
      changes,
    },
    text: lines(captured).join("\n"),
    status: !written && changes.length > 0 ? 1 : 0,
  };
}
