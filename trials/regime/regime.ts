export interface RegimeReading {
  /** What must hold. */
  value: string;
  /** Changes when the thing was touched, even if it was put back. */
  witness?: string;
  /** Why it fails whatever it was before, as the end of a sentence. */
  broken?: string;
}

/** The guarded facts at one moment. It goes into the record, so it is small and names no home folder. */
export type Regime = Record<string, RegimeReading>;

/** The value of a program that PATH does not have. */
export const absent = "not on this machine";

export interface RegimeChange {
  fact: string;
  /** A sentence for the deviation log. */
  text: string;
  /** The value holds now, and only the witness shows the move. */
  back: boolean;
  /** Nothing shows a move, and nothing rules one out. */
  unseen?: true;
}

/** Values are compared with the stage's start, and witnesses with the last good check. */
export function moves(pinned: Regime, lastGood: Regime, now: Regime): RegimeChange[] {
  return [...new Set([...Object.keys(pinned), ...Object.keys(now)])].sort().flatMap((fact) => {
    const [first, last, reading] = [pinned[fact], lastGood[fact] ?? pinned[fact], now[fact]];
    const move = (what: string, back = false): RegimeChange[] => [{ fact, text: `"${fact}" ${what}.`, back }];
    if (!reading) return move("could not be read");
    if (reading.broken) return move(`does not hold: ${reading.broken}`);
    if (first && reading.value !== first.value) {
      return move(`changed from ${JSON.stringify(first.value)} to ${JSON.stringify(reading.value)}`);
    }
    if (last && reading.witness !== last.witness) return move("was changed and put back between two checks", true);
    return [];
  });
}

/** What fails in one reading, whatever came before it. */
export function brokenIn(regime: Regime): string[] {
  return moves(regime, regime, regime).map(({ text }) => text);
}
