import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { LabError, placeText } from "../../../common/errors.ts";
import type { Lab } from "../../../lab/lab.ts";
import { readSettings } from "../../../lab/settings/settings.ts";
import { Fault } from "../../../trials/fault.ts";
import { diagnose } from "../../../trials/sandboxes/docker/diagnose.ts";
import { hostSandbox, unenforced } from "../../../trials/sandboxes/host.ts";
import { selfCheck } from "../../../trials/sandboxes/self-check.ts";
import { agentChecks } from "./agents.ts";
import type { DoctorCheck } from "./check.ts";
import { featureChecks } from "./features.ts";

/** Tries what a study may need on this machine. It calls no model, so it costs nothing. */
export async function examine(lab: Lab | undefined): Promise<DoctorCheck[]> {
  const scratch = mkdtempSync(join(tmpdir(), "lab-doctor-"));
  try {
    const [sandbox, { ok, detail, hint }] = await Promise.all([sandboxChecks(lab ?? scratch), diagnose()]);
    const docker: DoctorCheck = {
      name: "Docker (only for a protocol with an `image`)",
      state: ok ? "works" : "lacks",
      detail,
      hint,
    };
    return [...sandbox, docker, ...(await labChecks(lab))];
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

async function sandboxChecks(lab: Lab): Promise<DoctorCheck[]> {
  const { sandbox, whyNotBubblewrap } = await hostSandbox({ lab });
  const name = `the ${sandbox.kind} sandbox`;
  const checks: DoctorCheck[] = [];
  let agents: DoctorCheck[] = [];
  let passed = 0;
  try {
    for await (const { name: what, problem } of selfCheck(sandbox)) {
      if (problem)
        checks.push({
          name,
          state: "fails",
          detail: `${what}: ${problem}`,
          hint: "Name an `image`, to run in Docker.",
        });
      else passed++;
    }
    agents = await agentChecks(sandbox);
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    checks.push({ name, state: "fails", detail: error.message });
  } finally {
    await sandbox.close();
  }
  const ignored = unenforced(sandbox.kind);
  const limits = ignored.length > 0 ? ` It can't enforce a limit on ${ignored.join(" or ")} here.` : "";
  if (checks.length === 0) checks.push({ name, state: "works", detail: `It passed all ${passed} checks.${limits}` });
  checks.push(...agents);
  if (!whyNotBubblewrap) return checks;
  return [
    {
      name: "bubblewrap",
      state: "lacks",
      detail: "Trials run as plain processes, with no isolation.",
      hint: whyNotBubblewrap,
    },
    ...checks,
  ];
}

async function labChecks(lab: Lab | undefined): Promise<DoctorCheck[]> {
  if (!lab)
    return [{ name: "a lab", state: "lacks", detail: "This folder is in none.", hint: "Make one with `lab init`." }];
  try {
    const features = await featureChecks(lab, readSettings(lab));
    return [{ name: "the lab", state: "works", detail: `${lab} has valid settings.` }, ...features];
  } catch (error) {
    if (!(error instanceof LabError)) throw error;
    const { at, message, hint } = error.problem;
    return [{ name: "the lab", state: "fails", detail: `${at ? `${placeText(at)}: ` : ""}${message}`, hint }];
  }
}
