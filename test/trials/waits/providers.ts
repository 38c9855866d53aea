import { setTimeout as sleep } from "node:timers/promises";
import { modelServer } from "../../model-server.ts";

/** The baseline's prompts are answered `no`, and the new arm's `yes`. */
export const answerOf = ({ prompt }) => (prompt.startsWith("old") ? "no" : "yes");

/** A provider whose calls take this long. It answers 429 to those past `slots`, and counts the most that it had at once. */
export async function slowProvider(milliseconds, { slots = Infinity, answer = answerOf } = {}) {
  const seen = { flying: 0, most: 0, refused: 0 };
  const server = await modelServer(async (request, index) => {
    if (seen.flying >= slots) {
      seen.refused++;
      return { status: 429 };
    }
    seen.most = Math.max(seen.most, ++seen.flying);
    await sleep(milliseconds);
    seen.flying--;
    return answer(request, index);
  });
  return { ...server, seen };
}

/** A local server that works on one call at a time, and silently queues the rest. */
export function oneSlotProvider(milliseconds, loading = 0) {
  let last = null;
  return modelServer(async (request) => {
    last = (last ?? sleep(loading)).then(() => sleep(milliseconds));
    await last;
    return answerOf(request);
  });
}

/** Shell text that asks the gateway, with more options for curl. */
export const call = (text, options = "") =>
  `curl -sSf ${options} "$OPENAI_BASE_URL/chat/completions" -H "authorization: Bearer $OPENAI_API_KEY" ` +
  `-d "{\\"model\\": \\"$LAB_MODEL\\", \\"messages\\": [{\\"role\\": \\"user\\", \\"content\\": \\"${text}\\"}]}" >/dev/null || exit 1`;
