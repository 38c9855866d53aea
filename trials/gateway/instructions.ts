import { wordsIn } from "../../common/text.ts";
import type { Call } from "../../models/call.ts";
import { requestText } from "../../models/content.ts";
import type { Case, InstructionChange } from "../../protocols/protocol.ts";

/** Whether an arm's change to instruction files or skills reached the model. */
export function showsChange(changes: readonly InstructionChange[], item: Case, calls: readonly Call[]): boolean {
  const change = changes.find(({ workspaces }) => workspaces?.includes(item.workspace ?? "") ?? true);
  // This workspace's change can't be seen in a request, so it is not held against the arm.
  if (!change) return true;
  const finder = (some: readonly Call[]): ((phrase: string) => boolean) => {
    // A file that is opened with a tool may arrive as JSON, with its line ends escaped.
    const text = requestText(some);
    const words = [text, text.replace(/\\[nrt]/g, " ")].map((each) => wordsIn(each).join(" ")).join(" ");
    // Scripts such as Chinese have no spaces, so a phrase may start within a longer run.
    return (phrase) => words.includes(phrase);
  };
  if (change.shown.some(finder(calls))) return true;
  // Once it uses tools, the agent may meet the removed text in another file.
  const firstTool = calls.findIndex(({ toolCalls }) => toolCalls.length > 0);
  return calls.length > 0 && !change.gone.every(finder(firstTool < 0 ? calls : calls.slice(0, firstTool + 1)));
}
