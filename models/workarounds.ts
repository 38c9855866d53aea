import type { Prompt } from "./chat.ts";
import { type ModelRequest, requestFor } from "./request.ts";

/** Another way to ask the same thing, for a server that rejects a field which the lab chose and the user did not. */
export interface Workaround {
  /** What the server's error says. */
  complaint: RegExp;
  /** Undefined if the request has no such field. */
  apply(request: ModelRequest): ModelRequest | undefined;
}

/** They are applied in this order: those that word the prompt anew would undo a change to the body. */
export const workarounds: readonly Workaround[] = [
  {
    complaint: /\bseed\b/i,
    apply: (request) => (request.prompt?.seed === undefined ? undefined : reworded(request, { seed: undefined })),
  },
  {
    complaint:
      /response_?(format|mime|schema)|json[ _]?(schema|mode)|output_config|text\.format|tool_choice|structured output/i,
    apply(request) {
      const { schema, system = "" } = request.prompt ?? {};
      const shape = `Your answer must be one JSON object that fits this JSON Schema:\n${JSON.stringify(schema)}`;
      return schema && reworded(request, { schema: undefined, system: `${system}\n\n${shape}`.trim() });
    },
  },
  {
    // OpenAI's reasoning models know the limit only by its newer name, and many other servers only by the older.
    complaint: /\bmax_completion_tokens\b/,
    apply(request) {
      const {
        endpoint,
        model,
        body: { max_tokens, ...body },
      } = request;
      const limit = model.parameters.max_tokens;
      if (endpoint !== "chat" || limit === undefined || "max_completion_tokens" in body) return undefined;
      return { ...request, body: { ...body, max_completion_tokens: limit } };
    },
  },
];

function reworded(request: ModelRequest, changes: Partial<Prompt>): ModelRequest | undefined {
  return request.prompt && { ...request, ...requestFor(request.model, { ...request.prompt, ...changes }) };
}
