import type { Problem } from "../../common/errors.ts";
import { isObject, type Json, parseJson } from "../../input/json.ts";
import { type Line, maxLineMegabytes, readLines } from "../../input/lines.ts";
import {
  type EntryOf,
  entryOf,
  markOf,
  type Origin,
  type TranscriptEntry,
  type TranscriptSession,
  timeOf,
} from "./entry.ts";
import { unreadable } from "./files.ts";
import type { ReadRecord } from "./format.ts";
import { transcriptFormats } from "./formats.ts";
import { tokensOf } from "./message.ts";

/** A place to resume from: just after a person's message, where only the session carries over from earlier lines. */
export interface Bookmark {
  offset: number;
  line: number;
  id: string;
  session: TranscriptSession;
}

/** The lines of one response lie close together, though a subagent's may come between them. */
const maxOpenResponses = 64;

/** One reading of a transcript file, in any of the `transcriptFormats`. */
export class Transcript {
  readonly file: string;
  /** Where the next reading may start. A file that mixes conversations has no such place. */
  bookmark: Bookmark | undefined;
  readonly #sessions = new Map<string, TranscriptSession>();
  readonly #usage = new Map<string, EntryOf<"usage">>();
  #session: TranscriptSession | undefined;
  #id = "";
  #line: number;
  #isMixed = false;
  #unread: { lines: number; first: number; text: string | undefined } | undefined;
  #hasRecords = false;
  /** The first line with a time, which shows how the file writes them. */
  #timed: Origin | undefined;
  /** The first line with a role that is not known. */
  #strangeRole: number | undefined;
  #failure: Problem | undefined;

  constructor(file: string, from?: Bookmark) {
    this.file = file;
    this.bookmark = from;
    this.#line = from?.line ?? 0;
    if (!from) return;
    this.#id = from.id;
    this.#session = { ...from.session, marks: [...from.session.marks] };
    this.#sessions.set(from.id, this.#session);
  }

  *entries(): Generator<TranscriptEntry> {
    for (const { text, end } of this.#lines()) {
      this.#line++;
      const record = text && parseJson(text.charCodeAt(0) === 0xfeff ? text.slice(1) : text);
      if (!isObject(record)) {
        // A last line with no end is still being written.
        if (text?.trim() !== "" && (end !== undefined || !text?.startsWith("{") || text.includes("\r{")))
          this.#passOver(text);
        continue;
      }
      const read = this.#read(record);
      if (!read) continue;
      const { origin, contents, usage } = read;
      if (usage) this.#count(origin, usage.counts, usage.response);
      if (read.hasUnknownRole) this.#strangeRole ??= this.#line;
      if (origin.time) this.#timed ??= origin;
      let isTurn = false;
      for (const content of contents) {
        isTurn = content.type === "user";
        yield entryOf(origin, content);
      }
      if (isTurn || this.#usage.size > maxOpenResponses) yield* this.#closeResponses(isTurn ? 0 : maxOpenResponses);
      if (isTurn && end !== undefined && !this.#isMixed) {
        const session = { ...origin.session, marks: [...origin.session.marks] };
        this.bookmark = { offset: end, line: this.#line, id: this.#id, session };
      }
    }
    yield* this.#closeResponses(0);
  }

  /** The file could not be read to its end: it was deleted meanwhile, say. */
  get hasFailed(): boolean {
    return this.#failure !== undefined;
  }

  /** What could not be read, once the entries have been. */
  get problem(): Problem | undefined {
    const { file } = this;
    if (this.#failure) return this.#failure;
    if (this.#unread) {
      const { lines, first, text } = this.#unread;
      const cause =
        text === undefined
          ? `is over ${maxLineMegabytes} MB`
          : text.includes("\0")
            ? "is not in the encoding UTF-8"
            : "is not a JSON object";
      const message = `This line ${cause}, and was passed over${lines > 1 ? `, as were ${lines - 1} more` : ""}.`;
      const hint = "A transcript is UTF-8 text with one JSON object a line, and LF or CRLF line ends.";
      return { code: "bad-line", at: { file, line: first }, message, hint };
    }
    if (this.#timed && timeOf(this.#timed) === undefined) {
      const message = "This line's time is in no form that is known, so the file's own time is used.";
      return {
        code: "bad-time",
        at: { file, line: this.#timed.line },
        message,
        hint: "Write it as 2030-01-31T09:00:00Z.",
      };
    }
    if (this.#strangeRole) {
      const message = "This line's role is not known, so such lines are read as the system's.";
      const hint = "Write user, assistant, tool or system.";
      return { code: "bad-role", at: { file, line: this.#strangeRole }, message, hint };
    }
    if (this.#session || !this.#hasRecords) return undefined;
    const hint = "Each line must be a record of Claude Code's, or a message with `role` and `content`.";
    return { code: "not-a-transcript", at: { file }, message: "This file holds no messages.", hint };
  }

  *#lines(): Generator<Line> {
    try {
      yield* readLines(this.file, this.bookmark?.offset ?? 0);
    } catch (error) {
      this.#failure = unreadable(this.file, error);
    }
  }

  #passOver(text: string | undefined): void {
    this.#unread ??= { lines: 0, first: this.#line, text };
    this.#unread.lines++;
  }

  #read(record: Json): ReadRecord | undefined {
    this.#hasRecords = true;
    const format = transcriptFormats.find(({ detect }) => detect(record));
    return format?.read(record, {
      line: this.#line,
      enter: (id, continues) => this.#enter(format.name, id || this.#id, continues),
    });
  }

  #enter(program: TranscriptSession["program"], id: string, continues: boolean): TranscriptSession {
    if (this.#session && id === this.#id) return this.#session;
    let session = this.#sessions.get(id);
    if (!session) {
      session = (continues && this.#session) || { program, marks: [] };
      if (id && program === "claude-code") session.marks.push(markOf("session", id));
      this.#sessions.set(id, session);
    }
    if (this.#session && session !== this.#session) {
      this.#isMixed = true;
      this.bookmark = undefined;
    }
    this.#id = id;
    this.#session = session;
    return session;
  }

  /** Every line of a response repeats its usage, and the one with most output is final. */
  #count(origin: Origin, given: Json, response: string): void {
    const usage = tokensOf(given);
    const counted = this.#usage.get(response);
    if (counted && usage.output >= counted.usage.output) counted.usage = usage;
    if (counted) return;
    const entry = entryOf(origin, { type: "usage", usage }) as EntryOf<"usage">;
    entry.key = response;
    this.#usage.set(response, entry);
  }

  *#closeResponses(leave: number): Generator<TranscriptEntry> {
    for (const [response, entry] of this.#usage) {
      if (this.#usage.size <= leave) return;
      this.#usage.delete(response);
      yield entry;
    }
  }
}
