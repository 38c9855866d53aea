import type { Key } from "ink";
import { LabError } from "../../../common/errors.ts";
import { problemText } from "../../output.ts";
import { type ScreenLine, type TerminalScreen, wrapped } from "./lines.ts";
import type { Monitor } from "./monitor.ts";
import { studiesScreen } from "./studies.ts";

/** A screen, and the reader's place in it. */
interface Level {
  screen: TerminalScreen;
  cursor: number;
  top: number;
  /** Its text, wrapped to the last width. */
  wrapped?: { width: number; lines: ScreenLine[] };
}

export interface Frame {
  lines: ScreenLine[];
  /** The line that has the cursor. */
  chosen?: number;
}

/** Where the reader is, and what keys do. It knows nothing of the terminal but its size. */
export class Dashboard {
  readonly #monitor: Monitor;
  readonly #levels: Level[];
  #page = 1;

  constructor(monitor: Monitor) {
    this.#monitor = monitor;
    this.#levels = [levelOf(studiesScreen(monitor))];
  }

  /** Reads again what has changed, and says whether anything had. */
  async refresh(): Promise<boolean> {
    const changed = await this.#monitor.refresh();
    if (!changed) return false;
    const [studies, study, trials] = this.#levels;
    const renew = (level: Level | undefined, open: (() => TerminalScreen) | undefined): void => {
      if (!level || !open) return;
      const key = level.screen.items?.[level.cursor]?.key;
      const screen = opened(open);
      const cursor = screen.items?.findIndex((item) => item.key === key) ?? -1;
      Object.assign(level, { screen, wrapped: undefined }, cursor >= 0 && { cursor });
    };
    const id = studies?.screen.items?.[studies.cursor]?.key;
    renew(studies, () => studiesScreen(this.#monitor));
    if (id === undefined || !changed.has(id)) return true;
    const item = studies?.screen.items?.find(({ key }) => key === id);
    if (!item) this.#levels.splice(1);
    const kind = trials?.screen.name;
    renew(study, item?.open);
    renew(trials, study?.screen.enter?.open);
    if (trials?.screen.name !== kind) renew(trials, trials?.screen.tab?.open);
    return true;
  }

  press(input: string, key: Key): void {
    const level = this.#levels.at(-1);
    if (!level) return;
    const { items, enter, tab } = level.screen;
    const move = (by: number): void => {
      if (items) level.cursor = within(level.cursor + by, items.length - 1);
      else level.top = Math.max(0, Math.min(level.top + by, (level.wrapped?.lines.length ?? 0) - this.#page));
    };
    const open = items ? items[level.cursor]?.open : enter?.open;
    if (key.upArrow || input === "k") move(-1);
    else if (key.downArrow || input === "j") move(1);
    else if (key.pageUp) move(-this.#page);
    else if (key.pageDown || input === " ") move(this.#page);
    else if (key.home || input === "g") move(-Infinity);
    else if (key.end || input === "G") move(Infinity);
    else if (key.tab && tab) this.#levels.splice(-1, 1, levelOf(opened(tab.open)));
    else if ((key.return || key.rightArrow) && open) this.#levels.push(levelOf(opened(open)));
    else if ((key.escape || key.leftArrow) && this.#levels.length > 1) this.#levels.pop();
  }

  /** Exactly `height` lines. Only those in view are made. */
  frame(width: number, height: number): Frame {
    const level = this.#levels.at(-1);
    if (!level) return { lines: [] };
    const { head, text, items, enter, tab } = level.screen;
    if (level.wrapped?.width !== width) level.wrapped = { width, lines: text?.(width) ?? [] };
    const path = this.#levels.map(({ screen }) => screen.name).join(" › ");
    // In a low terminal, what is above the body gives way to it.
    const wanted: ScreenLine[] = [[{ text: path, bold: true }], [], ...(head?.(width) ?? [])];
    const above = wanted.slice(0, height > 6 ? Math.floor(height / 2) : Number(height > 2));
    const page = Math.max(1, height - above.length - 1);
    const length = items?.length ?? level.wrapped.lines.length;
    this.#page = page;
    level.cursor = within(level.cursor, length - 1);
    if (items) level.top = Math.min(level.cursor, Math.max(level.top, level.cursor - page + 1));
    level.top = within(level.top, length - page);
    const { top, cursor, wrapped } = level;
    const body = Array.from(
      { length: page },
      (_, at) => items?.[top + at]?.line(width) ?? wrapped.lines[top + at] ?? [],
    );

    const keys = [
      (items ? length > 0 : enter) && `enter ${enter?.label ?? "open"}`,
      this.#levels.length > 1 && "esc back",
      "q quit",
      tab && `tab ${tab.label}`,
      `↑↓ ${items ? "choose" : "scroll"}`,
    ];
    const place =
      length <= page ? "" : items ? `${cursor + 1}/${length}` : `${Math.round((100 * (top + page)) / length)}%`;
    const foot = [
      { text: keys.filter(Boolean).join(" · "), dim: true },
      { text: place, dim: true, width: place.length + 1 },
    ];
    return {
      lines: [...above, ...body, foot].slice(0, height),
      chosen: items?.length ? above.length + cursor - top : undefined,
    };
  }
}

function within(value: number, most: number): number {
  return Math.max(0, Math.min(value, most));
}

function levelOf(screen: TerminalScreen): Level {
  return { screen, cursor: 0, top: 0 };
}

/** A study that is damaged says so, and the dashboard goes on. */
function opened(open: () => TerminalScreen): TerminalScreen {
  try {
    return open();
  } catch (error) {
    if (!(error instanceof LabError)) throw error;
    return { name: "damaged", text: (width) => wrapped(problemText(error.problem), width, { tone: "bad" }) };
  }
}
