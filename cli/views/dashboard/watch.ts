import { InputError } from "../../../common/errors.ts";
import type { Lab } from "../../../lab/lab.ts";
import type { Common } from "../../command.ts";
import type { Result } from "../../output.ts";
import { Dashboard } from "./dashboard.ts";
import { Monitor } from "./monitor.ts";

/** `lab status --watch`. It ends when the user quits. */
export async function watch(lab: Lab, { json }: Common): Promise<Result> {
  if (json || !process.stdin.isTTY || !process.stdout.isTTY || process.env.TERM === "dumb") {
    const message = json
      ? "--watch draws a dashboard, and has no JSON form."
      : "--watch needs a terminal, for both input and output.";
    throw new InputError({ code: "usage", message, hint: "Leave it out to print the status once." });
  }
  const monitor = new Monitor(lab);
  await monitor.refresh();
  // Ink draws nothing until its end where these are set, although there is a terminal.
  delete process.env.CI;
  delete process.env.CONTINUOUS_INTEGRATION;
  // React is otherwise its development build, which is slower and keeps a timing of every frame.
  process.env.NODE_ENV = "production";
  const { show } = await import("./terminal.tsx");
  await show(new Dashboard(monitor));
  return { json: null, text: "" };
}
