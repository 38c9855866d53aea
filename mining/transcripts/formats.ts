import { isChat, readChat } from "./chat.ts";
import { isClaudeCode, readClaudeCode } from "./claude-code.ts";
import type { TranscriptFormat } from "./format.ts";

/** The first format that detects a record reads it. */
export const transcriptFormats: readonly TranscriptFormat[] = [
  { name: "claude-code", detect: isClaudeCode, read: readClaudeCode },
  { name: "chat", detect: isChat, read: readChat },
];
