import { selects } from "../../protocols/labels.ts";
import { measuresDue } from "../../protocols/measures.ts";
import { excerpt } from "../../trials/command.ts";
import { stopText } from "../../trials/stops.ts";
import { judgeTrial, runTrials, type Trial, type Values } from "../../trials/trial.ts";
import { type Vetted, withEquipment } from "./vet.ts";

export interface Tried {
  arm: string;
  case: string;
  stop: string;
  seconds: number;
  dollars: number;
  output: string;
  error: string;
  outcomes: Values;
}

/** Runs one case in each arm, outside any record. What it spends still counts against the month. */
export function tryOut(vetted: Vetted, say: (line: string) => void): Promise<Tried[]> {
  const { protocol } = vetted.frozen;
  const item = protocol.stages[0]?.cases.find((each) => protocol.outcomes.some((outcome) => selects(outcome, each)));
  const tried: Tried[] = [];
  const update = (more: (last: Tried) => Partial<Tried>): void => {
    const last = tried.at(-1);
    if (last) Object.assign(last, more(last));
  };
  const charged = ({ dollars }: { dollars: number | null }): void =>
    update((last) => ({ dollars: last.dollars + (dollars ?? 0) }));

  return withEquipment(vetted, { say, charged }, async (equipment) => {
    if (!item) return tried;
    for (const arm of protocol.arms) {
      tried.push({
        arm: arm.name,
        case: item.id,
        stop: "",
        seconds: 0,
        dollars: 0,
        output: "",
        error: "",
        outcomes: {},
      });
      const trial: Trial = {
        item,
        seed: 1,
        attempt: 1,
        measures: measuresDue(protocol, arm, item),
        ran: (run) =>
          update(() => ({
            stop: stopText(run),
            seconds: run.seconds,
            output: excerpt(run.output),
            error: excerpt(run.stderr),
          })),
        graded: (values) => update(({ outcomes }) => ({ outcomes: { ...outcomes, ...values } })),
        judged: () => {},
      };
      const run = (await runTrials(equipment, arm.subject, [trial])).get(trial);
      if (run) await judgeTrial(equipment, trial, run);
    }
    return tried;
  });
}
