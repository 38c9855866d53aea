import { agents } from "../agents/agents.ts";
import { marks } from "../secrets/marks.ts";
import { Fault } from "../trials/fault.ts";
import type { Container } from "../trials/sandboxes/sandbox.ts";
import { uncontained } from "./copy-in.ts";
import type { Facts } from "./facts.ts";
import { type Fixture, variableName } from "./fixture.ts";
import { surveyLimits } from "./production/survey.ts";
import { readWiring } from "./production/wiring.ts";

/** Reads inside a trial's container, with one command, the facts that the fixture has of production. */
export async function observe(parity: Fixture, container: Container, env: Record<string, string>): Promise<Facts> {
  let stop = "";
  const shell = async (script: string): Promise<Buffer> => {
    const chunks: Buffer[] = [];
    const streams = { stdout: (chunk: Buffer): void => void chunks.push(chunk), stderr: (): void => {} };
    // On standard input, where a probe that lists processes can't find the other probes' words.
    ({ stop } = await container.exec({
      script: "exec sh -s",
      stdin: Buffer.from(script),
      env,
      ...surveyLimits,
      ...streams,
    }));
    return Buffer.concat(chunks);
  };
  // A variable that production sets in a settings file may reach a trial through `secrets`.
  const prefix = `${parity.watch.preset && agents[parity.watch.preset].parity.prefix}.env.`;
  const variables = Object.keys(parity.facts)
    .flatMap((fact) => (fact.startsWith(prefix) ? [fact.slice(prefix.length)] : []))
    .filter((name) => variableName.test(name));
  const aliases = [
    [uncontained.project, marks.project],
    [uncontained.home, marks.home],
    [container.gatewayUrl ?? "", marks.gateway],
  ] as const;
  const { facts, stuck } = await readWiring(parity.watch, { shell, format: parity.format, env, variables, aliases });
  if (stuck) throw new Fault("setup-failed", `The parity check stopped at ${stuck} inside the sandbox (${stop}).`);
  return facts;
}
