import { ApparatusError } from "../../../common/errors.ts";
import type { Lab } from "../../../lab/lab.ts";
import type { Settings } from "../../../lab/settings/settings.ts";
import { type Answer, ask, type ModelQuestion } from "../../../models/ask.ts";
import { packCalls, unpackCalls } from "../../../models/packed.ts";
import { structuredAnswer } from "../../../models/prompt.ts";
import type { Protocol } from "../../../protocols/protocol.ts";
import { secretsFor } from "../../../protocols/secrets.ts";
import { LeakGuard } from "../../../secrets/leaks/guard.ts";
import type { Unusable } from "../../../studies/gates/events.ts";
import { fitSections, type PromptSection } from "./sections.ts";

/** Who asks, and about which protocol. */
export interface Asking {
  lab: Lab;
  settings: Settings;
  protocol: Protocol;
  signal?: AbortSignal;
  /** The study that pays. */
  study?: string;
  /** Why each earlier answer to this question was of no use. */
  earlier?: readonly string[];
}

export interface Consultation<T> extends Pick<Answer, "model" | "spends"> {
  result: T | Unusable;
  /** The calls, as they are stored. */
  packed: string;
  cut: string[];
}

/** In characters. A model that refuses one size is offered the next, since no setting gives its context. */
const rooms = [120_000, 40_000, 16_000, 6000];

/** Puts one question to a gate's model. `read` makes of its JSON what code will act on. Throws as `ask` does. */
export async function consult<T>(
  asking: Asking,
  question: Pick<ModelQuestion, "role" | "schema"> & { system: string; sections: PromptSection[] },
  read: (answer: unknown) => T | Unusable,
): Promise<Consultation<T>> {
  const { lab, settings, signal, study, earlier = [] } = asking;
  const { sections, system: instructions, ...rest } = question;
  const { secrets } = secretsFor(asking.protocol);
  const guard = new LeakGuard(settings, secrets);
  // Each try is worded differently, since at temperature 0 the same words get the same answer.
  const flaw = earlier.at(-1)?.split(":")[0];
  const again = flaw
    ? `\n\nBe brief. This is try ${earlier.length + 1}, and your last answer was of no use. ${flaw}`
    : "";
  let refusal: unknown;
  let refused = Number.POSITIVE_INFINITY;
  for (const room of rooms) {
    const { prompt, cut } = fitSections(sections, room, guard);
    if (prompt.length >= refused) continue;
    try {
      const system = instructions + again;
      const answer = await ask(lab, settings, { ...rest, system, prompt, signal, study, seed: earlier.length });
      // Read from what is stored, so that `lab verify` reads the same.
      const packed = packCalls(answer.calls, secrets);
      const call = unpackCalls(packed).at(-1);
      const result = answer.truncated
        ? { unusable: "It was cut off at the model's `max_tokens` or the end of its context." }
        : read(call && structuredAnswer(call));
      return { result, packed, cut, model: answer.model, spends: answer.spends };
    } catch (error) {
      if (!(error instanceof ApparatusError && error.problem.code === "request-rejected")) throw error;
      [refusal, refused] = [error, prompt.length];
    }
  }
  throw refusal;
}
