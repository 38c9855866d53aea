import type { Json } from "../../input/json.ts";
import type { Content, Origin, TranscriptSession } from "./entry.ts";

/** Where a record stands in its file. */
export interface RecordPlace {
  line: number;
  /**
   * The session with this id, or the current one if the id is empty. With `continues`, a new id is another name for the
   * current session.
   */
  enter(id: string, continues: boolean): TranscriptSession;
}

/** What one record says. */
export interface ReadRecord {
  origin: Origin;
  contents: Content[];
  /** A response's token counts, as its API gave them. Several records may repeat those of one `response`. */
  usage?: { counts: Json; response: string };
  hasUnknownRole?: boolean;
}

export interface TranscriptFormat {
  /** Stored as a session's `program`. */
  name: TranscriptSession["program"];
  detect(record: Json): boolean;
  read(record: Json, place: RecordPlace): ReadRecord;
}
