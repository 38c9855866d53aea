import type { Progress, RunOptions } from "../../runner/study/session.ts";
import { tell } from "../output.ts";

export interface View extends Pick<RunOptions, "say" | "progress"> {
  close(): void;
}

const lineMilliseconds = 10_000;

function durationText(seconds: number): string {
  if (seconds < 90) return `${Math.ceil(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** Words each report, with the time left at this process's pace in that stage. */
export function progressWords(now = (): number => performance.now()): (progress: Progress) => string {
  let first: (Progress & { at: number }) | undefined;
  return (progress) => {
    const { study, stage, done, planned, faults } = progress;
    if (first?.study !== study || first.stage !== stage || done < first.done) first = { ...progress, at: now() };
    const pace = (now() - first.at) / 1000 / (done - first.done);
    const left = done > first.done && done < planned ? `, about ${durationText(pace * (planned - done))} left` : "";
    return `${study}, stage ${stage}: ${done} of ${planned} trials${faults > 0 ? `, faults: ${faults}` : ""}${left}`;
  };
}

/** For a log: a line when a stage starts or ends, and one every so often between. */
export function plainView(): View {
  const words = progressWords();
  let last = { at: 0, stage: "" };
  return {
    say: tell,
    progress(progress) {
      const [line, stage] = [words(progress), `${progress.study}/${progress.stage}`];
      if (stage === last.stage && progress.done < progress.planned && performance.now() - last.at < lineMilliseconds)
        return;
      last = { at: performance.now(), stage };
      tell(line);
    },
    close() {},
  };
}
