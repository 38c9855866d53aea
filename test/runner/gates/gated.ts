import { stringify } from "yaml";
import { write } from "../../lab.ts";
import { modelServer } from "../../model-server.ts";
import { prompts, settings } from "../../models/studies.ts";
import { labWith } from "../../study.ts";

export const objecting = (...objections) => JSON.stringify({ objections });
export const block = {
  problem: "Only one arm is told the format.",
  mechanism: "The outcome asks for a word that the baseline was never given.",
  favours: "new",
};
export const stands = JSON.stringify({ reason: "The gains are real answers.", trials: [], verdict: "stands" });
export const refuting = (trials, reason = "The arm says yes to anything.") =>
  JSON.stringify({ reason, trials, verdict: "refuted" });

/**
 * A lab with the draft `s`, whose arms say yes and whose baseline says no. `says` holds each model's answer, or a
 * function of its prompt, and may be changed. `asked(alias)` gives the prompts that a model has had.
 */
export async function gatedLab(roles, says, draft = {}, files = {}) {
  const server = await modelServer(({ body, prompt }) => {
    const answer = says[body.model.replace(/-1$/, "")] ?? (prompt.startsWith("old") ? "no" : "yes");
    return typeof answer === "function" ? answer(prompt) : answer;
  });
  const folder = labWith(prompts(draft), files);
  const priced = { price: { input: 1000, output: 0 } };
  const setRoles = (now, rest = {}) =>
    write(folder, {
      "lab.yaml": settings(
        server.url,
        { small: {}, reviewer: priced, critic: priced, other: {} },
        { roles: now, ...rest },
      ),
    });
  setRoles(roles);
  return {
    folder,
    setRoles,
    asked: (alias) => server.requests.filter(({ body }) => body.model === `${alias}-1`).map(({ prompt }) => prompt),
    redraft: (changes) => write(folder, { "study.yaml": stringify(prompts({ ...draft, ...changes })) }),
  };
}
