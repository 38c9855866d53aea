import { agents } from "../../../agents/agents.ts";
import { oneLine } from "../../../common/text.ts";
import { failureText, runCommand, succeeded } from "../../../trials/command.ts";
import { findOnPath } from "../../../trials/sandboxes/host/path.ts";
import type { Sandbox } from "../../../trials/sandboxes/sandbox.ts";
import type { DoctorCheck } from "./check.ts";

/** Starts each installed agent where a trial would, since one that runs here may lack its files there. */
export async function agentChecks(sandbox: Sandbox): Promise<DoctorCheck[]> {
  const checks: DoctorCheck[] = [];
  for (const [name, { title, program, version, variables, install }] of Object.entries(agents)) {
    const path = findOnPath(program);
    if (!path) continue;
    const container = await sandbox.open({ files: [], home: [], mounts: [], network: false, serves: false });
    const command = { script: version, env: { ...variables }, seconds: 60 };
    const ran = await runCommand(container, command, {}).finally(() => container.close());
    const check = `${title} (\`agent: ${name}\`)`;
    if (succeeded(ran)) {
      checks.push({
        name: check,
        state: "works",
        detail: `${path} starts in the sandbox: ${oneLine(ran.stdout.toString())}`,
      });
    } else {
      const detail = `${path} does not start in the sandbox: it ended with ${failureText(ran)}`;
      checks.push({ name: check, state: "lacks", detail, hint: `Install it again: \`${install}\`.` });
    }
  }
  if (checks.length > 0) return checks;
  const all = Object.values(agents);
  return [
    {
      name: "a coding agent (only for a protocol with `agent` and no `image`)",
      state: "lacks",
      detail: `None is on PATH: ${all.map(({ program }) => program).join(", ")}.`,
      hint: `Install one, as with \`${all[0]?.install}\`.`,
    },
  ];
}
