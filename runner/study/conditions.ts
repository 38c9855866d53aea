import { arch, platform } from "node:os";
import { resolve } from "node:path";
import type { ParityReport } from "../../parity/compare.ts";
import type { Parity } from "../../parity/frozen.ts";
import { armIn, armNamed, candidates } from "../../protocols/lookup.ts";
import { commandsOf } from "../../protocols/measures.ts";
import { type Arm, baseline, type Limits, type Protocol, type Stage } from "../../protocols/protocol.ts";
import { maskJson } from "../../secrets/mask.ts";
import { Masker } from "../../secrets/masker.ts";
import { sealed } from "../../secrets/sealed.ts";
import type { Conditions } from "../../studies/record/events.ts";
import { type StudyFacts, stageRunsOf, survivors } from "../../studies/schedule/schedule.ts";
import { excerpt, succeeded } from "../../trials/command.ts";
import { TrialEnvironment } from "../../trials/environment.ts";
import { withGateway } from "../../trials/gateway/entrance.ts";
import { readGuards } from "../../trials/regime/guards.ts";
import { readMounted } from "../../trials/regime/mounted.ts";
import { readPrograms } from "../../trials/regime/programs.ts";
import { brokenIn, type Regime } from "../../trials/regime/regime.ts";
import { programsOf } from "../../trials/regime/script.ts";
import type { TrialRuntime } from "../../trials/runtime.ts";
import { unenforced } from "../../trials/sandboxes/host.ts";
import { amendIt, goOn, Paused } from "./pause.ts";

/** The arms that the first undecided stage tests. */
export function armsLeft(study: StudyFacts): string[] {
  return survivors(
    study.protocol,
    stageRunsOf(study).filter(({ state }) => state.decision),
  );
}

/** The conditions that this runtime gives a stage, if they are what the protocol asks for. */
export async function readConditions(
  runtime: TrialRuntime,
  protocol: Protocol,
  stage: Stage,
  tested?: readonly string[],
): Promise<Conditions> {
  const parity = await readParity(runtime, protocol, stage, tested);
  if (parity && !parity.ok) {
    const { parityLines } = await import("../../reports/parity/check.ts");
    const hint = `If this machine is at fault, fix it; ${goOn}. The allow-list is frozen: to change it, ${amendIt}.`;
    throw new Paused({ code: "parity-failed", message: parityLines(parity).join("\n"), hint });
  }
  const regime = await readRegime(runtime, protocol, stage);
  const broken = brokenIn(regime);
  if (broken.length > 0)
    throw new Paused({ code: "regime-broken", message: broken.join(" "), hint: `Put it back; ${goOn}.` });

  const sandbox = runtime.sandbox?.kind ?? null;
  const isSet = (limit: keyof Limits): boolean =>
    armsIn(protocol, stage).some(({ subject }) => subject.limits[limit] !== undefined);
  return {
    stage: stage.id,
    sandbox,
    unenforced: sandbox ? unenforced(sandbox).filter(isSet) : [],
    platform: `${platform()} ${arch()}`,
    regime,
    parity,
  };
}

function armsIn(protocol: Protocol, stage: Stage): Arm[] {
  return protocol.arms.map(({ name }) => armIn(protocol, stage, name));
}

/** The commands of these arms and of the graders, and none of another stage's. */
function commandsIn(protocol: Protocol, arms: Arm[]): string[] {
  const own = { ...protocol, arms, stages: [] };
  return commandsOf(own);
}

/** An environment like the one that this arm's first trial would get. */
function inEnvironment<T>(
  runtime: TrialRuntime,
  { subject }: Arm,
  stage: Stage,
  use: (environment: TrialEnvironment) => Promise<T>,
): Promise<T> {
  return TrialEnvironment.with(runtime, { subject, item: stage.cases[0], seed: 0 }, use);
}

/** The guarded facts as they are now: the protocol's own, and the host programs that its commands name. */
export async function readRegime(runtime: TrialRuntime, protocol: Protocol, stage: Stage): Promise<Regime> {
  const guards = Object.entries(protocol.regime).map(
    ([name, guard]) => [name, "git" in guard ? { ...guard, git: resolve(runtime.lab, guard.git) } : guard] as const,
  );
  const read = (environment?: TrialEnvironment): Promise<Regime> =>
    readGuards(Object.fromEntries(guards), async (script, seconds, name) => {
      if (!environment) throw new Error("a probe needs an environment");
      const ran = await environment.run({ script, env: environment.env, seconds });
      const ok = succeeded(ran);
      // Masked before it is cut, which could part a secret from its name.
      const said = (output: Buffer): string => excerpt(Buffer.from(new Masker().text(output.toString())));
      const output = ok
        ? await sealed(name, ran.stdout.toString(), JSON.stringify([protocol.id, name, script]))
        : said(ran.stderr) || said(ran.stdout);
      return { ok, seconds: ran.seconds, output };
    });
  const hasProbes = guards.some(([, guard]) => "probe" in guard);
  const own = await (hasProbes ? inEnvironment(runtime, armIn(protocol, stage, baseline), stage, read) : read());
  const isOnHost = runtime.sandbox !== undefined && runtime.sandbox.kind !== "docker";
  const mounted: Regime = {};
  const arms = armsIn(protocol, stage);
  for (const arm of arms) {
    Object.assign(mounted, await readMounted(commandsIn(protocol, [arm]), arm.subject, runtime.lab));
  }
  return { ...(isOnHost ? await hostPrograms(protocol, arms) : {}), ...mounted, ...own };
}

/** An arm that sets PATH runs other programs than the runner would find. */
async function hostPrograms(protocol: Protocol, arms: Arm[]): Promise<Regime> {
  const named = (commands: string[]): string[] => [...new Set(commands.flatMap(programsOf))];
  const programs = await readPrograms(named(["sh", ...commandsIn(protocol, arms)]));
  for (const arm of arms) {
    const { PATH } = arm.subject.env;
    if (PATH === undefined) continue;
    const own = await readPrograms(named(commandsIn(protocol, [arm])), PATH);
    for (const [fact, reading] of Object.entries(own)) programs[`${fact} of ${arm.name}`] = reading;
  }
  return programs;
}

/**
 * Reads production's facts inside each arm's sandbox, and compares them with the frozen fixture. An arm that has
 * stopped can't hold up the others. A stage's `with` departs from production on purpose, so what it moves is only stated.
 */
export async function readParity(
  runtime: TrialRuntime,
  protocol: Protocol,
  stage: Stage,
  tested: readonly string[] = candidates(protocol),
): Promise<ParityReport | undefined> {
  if (!protocol.parity) return undefined;
  const [{ observe }, { checkParity }, { differing, factIn }, { nameRoles, variablesFor }] = await Promise.all([
    import("../../parity/observe.ts"),
    import("../../parity/compare.ts"),
    import("../../parity/facts.ts"),
    import("../../trials/gateway/roles.ts"),
  ]);
  const parity: Parity = JSON.parse(runtime.files.read(protocol.parity.frozen, "The frozen parity fixture").toString());
  const factsOf = (arm: Arm): ReturnType<typeof observe> =>
    inEnvironment(runtime, arm, stage, async (environment) => {
      const { gatewayUrl } = environment.container;
      const gateway = gatewayUrl ? variablesFor(nameRoles(arm.subject.models), gatewayUrl, "a-key-for-one-trial") : {};
      const facts = await observe(parity, environment.container, withGateway(environment.env, gateway));
      if (environment.lostService) throw environment.lostService;
      return facts;
    });

  const base = await factsOf(armNamed(protocol, baseline));
  const arms: Parameters<typeof checkParity>[2] = {};
  const isNeeded = ({ name }: Arm): boolean =>
    tested.includes(name) || protocol.arms.some((other) => other.against === name && isNeeded(other));
  for (const arm of protocol.arms.filter(isNeeded)) {
    if (arm.against !== null)
      arms[arm.name] = { facts: await factsOf(arm), against: arm.against, changes: arm.changes };
  }
  const report = checkParity(parity, base, arms, protocol.method);
  const changed = stage.with ? await factsOf(armIn(protocol, stage, baseline)) : base;
  const departs = differing(parity.facts, changed);
  for (const fact of differing(base, changed).filter((each) => departs.includes(each))) {
    const reason = `Stage "${stage.id}" changes it in every arm, by its \`with\`.`;
    report.allowed.push({ fact, production: factIn(parity.facts, fact), lab: factIn(changed, fact), reason });
  }
  return JSON.parse(maskJson(JSON.stringify(report), runtime.secrets));
}
