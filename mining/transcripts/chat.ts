import { isObject, type Json, objectOf, stringOf } from "../../input/json.ts";
import { type Content, idOf, markOf, type Origin, type TranscriptSession } from "./entry.ts";
import type { ReadRecord, RecordPlace } from "./format.ts";
import { contentsOf, textOf } from "./message.ts";

// gptme writes a tool's result as a system message, in these words.
const ran =
  /^(?:Ran (?:allowlisted )?command|Command (timed out|killed|interrupted))[^\n`]*(?:`([^\n]*)`|\s*`{3,}\w*\n([\s\S]*?)\n`{3})?/;
const returned = /^Return code: -?[1-9]\d*\s*$/m;
const declined = /^(Execution declined by user|Declined by user|(\w+ )?aborted: user|Command denied)/i;
const raised = /^Executed [\s\S]*\nException during execution on line/;

/** A plain log has no flag for a failure, so only a result that opens or ends as one counts. */
const opensFailed =
  /^\s*((\w*(Error|Exception)|error|ERROR|fatal)(:| executing| during)|Traceback \(most|\{\s*"error":\s*["{])/;
const exited = /^\W*(exit(ed with)?|return)[ _]?(code|status)\W{1,4}[1-9]\d*\W*$/im;

function readsAsFailed(text: string): boolean {
  const ends = text.length > 400 ? `${text.slice(0, 200)} … ${text.slice(-200)}` : text;
  return opensFailed.test(ends) || exited.test(ends.replace(/```[\s\S]*(```|$)/, ""));
}

export function isChat(record: Json): boolean {
  return typeof record.role === "string" && ("content" in record || "tool_calls" in record);
}

/** Empty unless the log keeps several conversations in one file. */
function chatIdOf(record: Json): string {
  const id = record.conversation_id ?? record.conversationId ?? record.session_id ?? record.sessionId;
  return typeof id === "number" ? String(id) : stringOf(id);
}

const roleOf = (record: Json): string => stringOf(record.role).trim().toLowerCase();
const isPerson = (role: string): boolean => role === "user" || role === "human";

const roles = ["user", "human", "assistant", "ai", "model", "tool", "function", "system", "developer"];

export function readChat(record: Json, { line, enter }: RecordPlace): ReadRecord {
  const origin = chatOrigin(record, enter(chatIdOf(record), false), line);
  const usage = record.usage ?? objectOf(record.metadata).usage;
  return {
    origin,
    contents: chatContents(record, origin),
    usage: isObject(usage) ? { counts: usage, response: origin.key } : undefined,
    hasUnknownRole: !roles.includes(roleOf(record)),
  };
}

interface ChatSession extends TranscriptSession {
  /** Sums up the messages so far, which is all that identifies a message with no exact time. */
  past?: string;
}

/** Notes in the session what a record says of it, and tells where the record stands. */
function chatOrigin(record: Json, session: ChatSession, line: number): Origin {
  const written = record.timestamp ?? record.created_at ?? record.time;
  const time = typeof written === "string" || typeof written === "number" ? written : undefined;
  const isExact = /\.\d*[1-9]/.test(String(time));
  const opens = session.marks.length === 0 && isPerson(roleOf(record));
  if (!isExact || opens) {
    const text = textOf(record.content ?? JSON.stringify(record.tool_calls));
    const said = opens ? text : `${text.length} ${text.slice(0, 200)}`;
    session.past = idOf(session.past ?? chatIdOf(record), String(time), said);
  }
  if (opens) session.marks.push(markOf("start", session.past ?? ""));
  session.model = stringOf(record.model ?? objectOf(record.metadata).model) || session.model;
  session.agent = stringOf(record.agent) || session.agent;
  return { session, line, key: isExact ? String(time) : (session.past ?? ""), time, model: session.model };
}

function systemContents(record: Json, text: string, { marks }: TranscriptSession): Content[] {
  const metadata = objectOf(record.metadata);
  if (metadata.max_steps_stop === true) return [{ type: "cut-off", text }];
  if (text === "Interrupted by user") return [{ type: "interrupted", text }];
  const id = stringOf(record.call_id);
  const shell = ran.exec(text);
  if (shell) {
    const [header, ending, inline, block] = shell;
    if (ending === "interrupted") return [{ type: "interrupted", text: "Command interrupted" }];
    const failed = !!ending || returned.test(text.slice(text.lastIndexOf("```") + 1));
    return [
      { type: "call", id, tool: "shell", input: { command: inline ?? block ?? "" } },
      { type: "result", id, text: ending ? text : text.slice(header.length), failed },
    ];
  }
  // What comes before a person's first message is the system prompt.
  const failed = marks.length > 0 && (declined.test(text) || raised.test(text) || readsAsFailed(text));
  if (!failed && !id && !metadata.tool) return [{ type: "injected", text }];
  return [
    {
      type: "call",
      id,
      tool: stringOf(metadata.tool) || (/^Error executing tool '([^']+)'/.exec(text)?.[1] ?? ""),
      input: undefined,
    },
    { type: "result", id, text, failed },
  ];
}

function chatContents(record: Json, { session }: Origin): Content[] {
  const role = roleOf(record);
  if (isPerson(role)) return contentsOf(record, "person");
  if (role === "assistant" || role === "ai" || role === "model") return contentsOf(record, "assistant");
  const text = textOf(record.content);
  if (role !== "tool" && role !== "function") return systemContents(record, text, session);
  const flagged = record.is_error ?? (record.status === "error" || undefined);
  const failed = flagged === undefined ? readsAsFailed(text) : !!flagged;
  const id = stringOf(record.tool_call_id ?? record.call_id);
  const result: Content = { type: "result", id, text, failed };
  return id ? [result] : [{ type: "call", id, tool: stringOf(record.name), input: undefined }, result];
}
