import { selects } from "../../protocols/labels.ts";
import { outcomeNamed } from "../../protocols/lookup.ts";
import type { Screen } from "../../protocols/protocol.ts";
import { seeded, shuffled } from "../../stats/random.ts";
import { allocate, type Counts, screenBatch } from "../../stats/thompson.ts";
import { isSuccess, readingOf } from "./pairs.ts";
import { type Block, type CaseRepeat, isSettled, type StageRun, trialAt } from "./schedule.ts";

export interface Replay {
  /** Up to the first batch that is still open. */
  blocks: readonly Block[];
  /** Before that batch, the prior's included. */
  counts(): Counts;
  /** Goes on past the batches that have settled since. */
  catchUp(): void;
}

/** Replays a screen's draws from its trials. Every arm meets the cases in the same order. */
export function replayScreen(stageRun: StageRun, screen: Screen): Replay {
  const { protocol, hash, stage, tested } = stageRun;
  const outcome = outcomeNamed(protocol, screen.outcome);
  const cases = shuffled(
    stage.cases.filter((item) => selects(outcome, item)),
    seeded(`${hash}/${stage.id}/order`),
  );
  const prior = new Map(Object.entries(screen.prior?.counts ?? {}));
  const arms = new Map(tested.map((arm) => [arm, { drawn: 0, successes: 0, trials: 0, ...prior.get(arm) }]));
  const counts = (): Counts =>
    Object.fromEntries([...arms].map(([arm, { successes, trials }]) => [arm, { successes, trials }]));
  const blocks: Block[] = [];

  const draw = (): { arm: string; tally: { successes: number; trials: number }; caseRepeat: CaseRepeat }[] => {
    const size = Math.min(screenBatch, screen.trials - blocks.length);
    return allocate(counts(), size, `${hash}/${stage.id}/${blocks.length}`).map((arm) => {
      const tally = arms.get(arm);
      const item = tally && cases[tally.drawn % cases.length];
      if (!tally || !item) throw new Error(`the screen drew the unknown arm "${arm}"`);
      const caseRepeat = { item, repeat: 1 + Math.floor(tally.drawn++ / cases.length) };
      blocks.push({ caseRepeats: [caseRepeat], arms: [arm] });
      return { arm, tally, caseRepeat };
    });
  };
  let batch = draw();
  const catchUp = (): void => {
    for (
      ;
      batch.length > 0 && batch.every(({ arm, caseRepeat }) => isSettled(stageRun, [caseRepeat], arm));
      batch = draw()
    ) {
      for (const { arm, tally, caseRepeat } of batch) {
        const reading = readingOf(trialAt(stageRun, caseRepeat, arm), outcome);
        if (reading === null) continue;
        tally.trials++;
        if (isSuccess(reading, outcome)) tally.successes++;
      }
    }
  };
  catchUp();
  return { blocks, counts, catchUp };
}
