import { resolve } from "node:path";
import type { ParityReport } from "../parity/compare.ts";
import type { Parity } from "../parity/frozen.ts";
import { Masker } from "../parity/secrets/masker.ts";
import { sealed } from "../parity/secrets/sealed.ts";
import { commandsOf } from "../protocols/measures.ts";
import { type Arm, armNamed, baseline, type Protocol, type Stage } from "../protocols/protocol.ts";
import type { Apparatus } from "../trials/apparatus.ts";
import { excerpt, succeeded } from "../trials/command.ts";
import { readGuards } from "../trials/regime/guards.ts";
import { readMounted } from "../trials/regime/mounted.ts";
import { readPrograms } from "../trials/regime/programs.ts";
import type { Regime } from "../trials/regime/regime.ts";
import { programsOf } from "../trials/regime/script.ts";
import { Site } from "../trials/site.ts";
import { withGateway } from "../trials/subject.ts";
import { maskText } from "../workspace/secrets.ts";

/** A site like the one that this arm's first trial would get. */
function atSite<T>(apparatus: Apparatus, { subject }: Arm, stage: Stage, use: (site: Site) => Promise<T>): Promise<T> {
  return Site.with(apparatus, { subject, workspace: stage.cases[0]?.workspace, seed: 0 }, use);
}

/** The guarded facts as they are now: the protocol's own, and the host programs that its commands name. */
export async function readRegime(apparatus: Apparatus, protocol: Protocol, stage: Stage): Promise<Regime> {
  const guards = Object.entries(protocol.regime).map(
    ([name, guard]) => [name, "git" in guard ? { ...guard, git: resolve(apparatus.lab, guard.git) } : guard] as const,
  );
  const read = (site?: Site): Promise<Regime> =>
    readGuards(Object.fromEntries(guards), async (script, seconds, name) => {
      if (!site) throw new Error("a probe needs a site");
      const ran = await site.run({ script, env: site.env, seconds });
      const ok = succeeded(ran);
      // Masked before it is cut, which could part a secret from its name.
      const said = (output: Buffer): string => excerpt(Buffer.from(new Masker().text(output.toString())));
      const output = ok
        ? await sealed(name, ran.stdout.toString(), JSON.stringify([protocol.id, name, script]))
        : said(ran.stderr) || said(ran.stdout);
      return { ok, seconds: ran.seconds, output };
    });
  const hasProbes = guards.some(([, guard]) => "probe" in guard);
  const own = await (hasProbes ? atSite(apparatus, armNamed(protocol, baseline), stage, read) : read());
  const isOnHost = apparatus.sandbox !== undefined && apparatus.sandbox.kind !== "docker";
  const mounted: Regime = {};
  for (const arm of protocol.arms) {
    Object.assign(mounted, await readMounted(commandsOf({ ...protocol, arms: [arm] }), arm.subject, apparatus.lab));
  }
  return { ...(isOnHost ? await hostPrograms(protocol) : {}), ...mounted, ...own };
}

/** An arm that sets PATH runs other programs than the runner would find. */
async function hostPrograms(protocol: Protocol): Promise<Regime> {
  const named = (commands: string[]): string[] => [...new Set(commands.flatMap(programsOf))];
  const programs = await readPrograms(named(["sh", ...commandsOf(protocol)]));
  for (const arm of protocol.arms) {
    const { PATH } = arm.subject.env;
    if (PATH === undefined) continue;
    const own = await readPrograms(named(commandsOf({ ...protocol, arms: [arm] })), PATH);
    for (const [fact, reading] of Object.entries(own)) programs[`${fact} of ${arm.name}`] = reading;
  }
  return programs;
}

/** Reads production's facts inside each arm's sandbox, and compares them with the frozen fixture. */
export async function readParity(
  apparatus: Apparatus,
  protocol: Protocol,
  stage: Stage,
): Promise<ParityReport | undefined> {
  if (!protocol.parity) return undefined;
  const [{ observe }, { checkParity }, { nameRoles, variablesFor }] = await Promise.all([
    import("../parity/observe.ts"),
    import("../parity/compare.ts"),
    import("../trials/gateway/roles.ts"),
  ]);
  const parity: Parity = JSON.parse(
    apparatus.files.read(protocol.parity.frozen, "The frozen parity fixture").toString(),
  );
  const factsOf = (arm: Arm): ReturnType<typeof observe> =>
    atSite(apparatus, arm, stage, async (site) => {
      const { gatewayUrl } = site.container;
      const gateway = gatewayUrl ? variablesFor(nameRoles(arm.subject.models), gatewayUrl, "a-key-for-one-trial") : {};
      const facts = await observe(parity, site.container, withGateway(site.env, gateway));
      if (site.lostService) throw site.lostService;
      return facts;
    });

  const base = await factsOf(armNamed(protocol, baseline));
  const arms: Parameters<typeof checkParity>[2] = {};
  for (const arm of protocol.arms) {
    if (arm.against !== null)
      arms[arm.name] = { facts: await factsOf(arm), against: arm.against, changes: arm.changes };
  }
  return JSON.parse(maskText(JSON.stringify(checkParity(parity, base, arms)), apparatus.secrets));
}
