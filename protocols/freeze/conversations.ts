import { readFileSync, statSync } from "node:fs";
import { extname, resolve } from "node:path";
import { InputError, ifPossible } from "../../common/errors.ts";
import { oneLine } from "../../common/text.ts";
import { inlineImage } from "../../models/chat.ts";
import { BadConversation, type Conversation, imagesIn, parseConversation } from "../chat.ts";
import type { CaseFile } from "../draft/cases.ts";
import { variablesOf } from "../given.ts";
import { variablesIn } from "../labels.ts";
import type { Subject } from "../protocol.ts";
import { armPath } from "./arms.ts";
import type { Freezer } from "./files.ts";

const imageTypes = new Map(Object.entries({ png: "png", jpg: "jpeg", jpeg: "jpeg", gif: "gif", webp: "webp" }));
const maxImageMegabytes = 128;

/** Marks the cases that prompts send as messages, and puts the bytes of their local images into them. */
export function freezeConversations(freezer: Freezer, source: CaseFile, subjects: ReadonlyMap<string, Subject>): void {
  const readsInput = [...subjects.values()].some((subject) => variablesOf(subject).includes("input"));
  const alone = [...subjects.values()].flatMap(({ prompt = "" }) =>
    /^\s*\{\{[^{}]*\}\}\s*$/.test(prompt) ? variablesIn(prompt) : [],
  );
  let imageBytes = 0;

  const inline = (url: string): string => {
    const type = imageTypes.get(extname(url).slice(1).toLowerCase());
    const file = [resolve(source.folder, url), freezer.draft.resolve(url)].find((path) =>
      ifPossible(() => statSync(path).isFile()),
    );
    if (!type || !file) {
      throw new BadConversation(
        `the image "${oneLine(url)}" is not a web address, a data: URL in base64, or a .png, .jpg, .gif or .webp file beside the cases`,
      );
    }
    imageBytes += statSync(file).size;
    if (imageBytes > maxImageMegabytes * 2 ** 20) {
      throw new BadConversation(`the images of these cases pass the limit of ${maxImageMegabytes} MB`);
    }
    return `data:image/${type};base64,${readFileSync(file).toString("base64")}`;
  };

  for (const [item, at] of source.places) {
    try {
      const column = alone.find((name) => parseConversation(item.variables?.[name] ?? ""));
      if (column) {
        const message = `The column "${column}" holds chat messages, which a prompt would get as JSON text.`;
        const hint = `Only the input is sent as messages. Add \`input: "{{${column}}}"\` to the protocol, and put {{input}} in the prompt.`;
        throw new InputError({ code: "bad-messages", at, message, hint });
      }
      const conversation = readsInput ? parseConversation(item.input) : undefined;
      if (!conversation) continue;
      checkTurns(conversation);
      item.chat = true;
      const local = imagesIn(conversation).filter(
        ({ image_url: { url } }) => !/^https?:\/\//i.test(url) && !inlineImage(url),
      );
      if (local.length === 0) continue;
      for (const { image_url } of local) image_url.url = inline(image_url.url);
      const { messages, tools } = conversation;
      const inlined = JSON.stringify(tools ? conversation : messages);
      // The image's bytes are the case, not its file's name.
      delete item.builtFrom;
      item.input = inlined;
    } catch (error) {
      if (!(error instanceof BadConversation)) throw error;
      const message = `The messages of case "${item.id}" can't be sent: ${error.message}.`;
      const hint =
        'Write them as [{ "role": "user", "content": "…" }], or quote them as text: `input: "Conversation: {{COLUMN}}"`.';
      throw new InputError({ code: "bad-messages", at, message, hint });
    }
  }

  const quoting = [...subjects].find(([, { system = "" }]) => variablesIn(system).includes("input"));
  if (quoting && source.cases.some(({ chat }) => chat)) {
    const message = "The input is chat messages, which can't go into a system prompt.";
    throw freezer.draft.error(
      [...armPath(quoting[0]), "system"],
      "bad-messages",
      message,
      "Move {{input}} to `prompt`.",
    );
  }
}

/** A provider would reject these in every arm, which says nothing of any arm. */
function checkTurns({ messages }: Conversation): void {
  // In a file for fine-tuning, that last message is the right answer.
  if (messages.at(-1)?.role === "assistant") {
    throw new BadConversation("the last is the assistant's, so the model would be shown an answer");
  }
  if (!messages.some(({ role }) => role === "user")) throw new BadConversation("none is the user's");
  const open = new Set<string>();
  for (const message of messages) {
    if (message.role === "tool") {
      if (!open.delete(message.tool_call_id))
        throw new BadConversation(`the result "${message.tool_call_id}" answers no tool call`);
    } else if (open.size > 0) break;
    else if (message.role === "assistant") for (const { id } of message.tool_calls ?? []) open.add(id);
  }
  if (open.size > 0) throw new BadConversation(`the tool call "${[...open][0]}" is not followed by its result`);
}
