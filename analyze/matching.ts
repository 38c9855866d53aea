import { InputError } from "../common/errors.ts";
import { listed, quoted } from "../common/text.ts";
import { plainText } from "../protocols/identity.ts";
import { bareTrial, type Cases, type ResultArm, type ResultTrial, repeatsOf } from "./read/run.ts";

/** Trials of one case in two arms. A side is undefined where that arm lacks the trial. */
export interface MatchedCases {
  number: number;
  baseline: ResultTrial | undefined;
  arm: ResultTrial | undefined;
  /** The side that lacks this repeat never repeats a case so often, so nothing is missing from it. */
  isSurplus?: true;
  /** The case is not the same in the two arms, so how they compare on it is not known. */
  isChanged?: true;
}

interface Matching {
  matches: MatchedCases[];
  /** Ids that name one thing in the baseline and another in the arm. Unless ids are `trusted`, they are in no pair. */
  changed: string[];
  /** The most pairs that any case has. */
  repeats: number;
}

/** Pairs an arm's trials with the baseline's, for the listed cases or else for all. */
export function match(
  baseline: ResultArm,
  arm: ResultArm,
  cases: Cases,
  caseList: ReadonlySet<string> | undefined,
  trusted: boolean,
): Matching {
  const matching: Matching = { matches: [], changed: [], repeats: 0 };
  const { matches } = matching;
  const wanted = (id: string): boolean => caseList?.has(id) ?? true;
  const [baselineRepeats, armRepeats] = [maxRepeats(baseline), maxRepeats(arm)];
  const changed = new Set<number>();
  let shared = 0;
  for (const [number, id] of cases.ids.entries()) {
    if (!wanted(id)) continue;
    const left = trialsOf(baseline, number, id);
    const right = trialsOf(arm, number, id);
    if (!left.some(wasTried) && !right.some(wasTried)) {
      const isAbsent = caseList && !baseline.trials[number] && !arm.trials[number];
      if (isAbsent) matches.push({ number, baseline: undefined, arm: undefined });
      continue;
    }
    if (left.length > 0 && right.length > 0) shared++;
    if (differ(left, right)) {
      matching.changed.push(id);
      changed.add(number);
      if (!trusted) {
        matches.push({ number, baseline: undefined, arm: undefined });
        continue;
      }
    }
    const labels = new Map(left.length + right.length > 2 ? right.map((trial) => [trial.repeat, trial]) : undefined);
    const fewer = Math.min(left.length, right.length);
    const common = left.filter(({ repeat }) => repeat !== undefined && labels.has(repeat));
    if (left.length + right.length > 2 && fewer > 0 && common.length === 0) {
      refuseUnclearSurplus(left.length > fewer ? baseline : arm, left.length > fewer ? left : right, fewer, id);
    }
    // Equal labels pair first. The rest pair in order: a seed or a run's name may differ between the arms.
    const taken = new Set(common.length > 0 ? common.flatMap((trial) => [trial, labels.get(trial.repeat)]) : undefined);
    for (const trial of common) matches.push({ number, baseline: trial, arm: labels.get(trial.repeat) });
    const restLeft = common.length > 0 ? left.filter((trial) => !taken.has(trial)) : left;
    const restRight = common.length > 0 ? right.filter((trial) => !taken.has(trial)) : right;
    for (let at = 0; at < Math.max(restLeft.length, restRight.length); at++) {
      const one: MatchedCases = { number, baseline: restLeft[at] ?? gap(baseline), arm: restRight[at] ?? gap(arm) };
      const planned = !one.baseline ? baselineRepeats : !one.arm ? armRepeats : Infinity;
      if (common.length + at >= planned) one.isSurplus = true;
      matches.push(one);
    }
    matching.repeats = Math.max(
      matching.repeats,
      baseline.unreached || arm.unreached ? Math.max(left.length, right.length) : fewer,
    );
  }
  // Where the user named the ids and most cases differ, the difference is the change under test.
  if (changed.size > 0 && changed.size * 2 <= shared) {
    for (const one of matches) if (changed.has(one.number)) one.isChanged = true;
  }
  if (!caseList) addUnreached(matches, baseline, arm, cases);
  if (shared === 0) throw nothingShared(baseline, arm, cases, wanted);
  if (!trusted && matching.changed.length * 2 > shared) {
    throw new InputError({
      code: "cases-differ",
      at: { file: arm.file },
      message: `Of the ${shared} case ids that ${arm.name} shares with ${baseline.name}, ${matching.changed.length} name cases whose content differs: ${listed(matching.changed, 3)}.`,
      hint: "Run both on the same cases. If they are the same, name the field that identifies one with --case.",
    });
  }
  return matching;
}

function wasTried({ mark }: ResultTrial): boolean {
  return mark !== "unsubmitted";
}

function maxRepeats({ trials }: ResultArm): number {
  let most = 1;
  for (const last of trials) if (last?.earlier) most = Math.max(most, repeatsOf(last).length);
  return most;
}

/** Two unfinished runs may lack the same trials, which then have no case. Each is a void pair all the same. */
function addUnreached(matches: MatchedCases[], baseline: ResultArm, arm: ResultArm, cases: Cases): void {
  if (!baseline.unreached && !arm.unreached) return;
  const fault = bareTrial("fault");
  const unseen = Math.max(
    (baseline.unreached ?? 0) - matches.filter((one) => one.baseline === fault).length,
    (arm.unreached ?? 0) - matches.filter((one) => one.arm === fault).length,
  );
  for (let at = 0; at < unseen; at++) matches.push({ number: cases.ids.length + at, baseline: fault, arm: fault });
}

function trialsOf(arm: ResultArm, number: number, id: string): ResultTrial[] {
  const trials = repeatsOf(arm.trials[number]);
  if (trials.length > 1) {
    const seen = new Map<string, ResultTrial>();
    for (const trial of trials) {
      if (trial.repeat === undefined) continue;
      const first = seen.get(trial.repeat);
      if (first) {
        throw new InputError({
          code: "repeated-trial",
          at: { file: arm.file, line: trial.line },
          message: `Arm ${quoted(arm.name)} has repeat ${quoted(trial.repeat)} of case ${quoted(id)} twice${first.line ? `, first on line ${first.line}` : ""}.`,
          hint: "Remove the duplicate, or give each repeat its own number.",
        });
      }
      seen.set(trial.repeat, trial);
    }
  }
  return trials.some(isSkipped) ? trials.filter((trial) => !isSkipped(trial)) : trials;
}

/** The trials that end first are no fair sample of a run, so those that it never reached void their pairs. */
function gap({ unreached }: ResultArm): ResultTrial | undefined {
  return unreached ? bareTrial("fault") : undefined;
}

function isSkipped({ mark }: ResultTrial): boolean {
  return mark === "skipped";
}

function differ(left: readonly ResultTrial[], right: readonly ResultTrial[]): boolean {
  const hasContent = ({ content }: ResultTrial): boolean => content !== undefined;
  if (!left.some(hasContent) || !right.some(hasContent)) return false;
  const differAs = (form: (text: string) => string): boolean => {
    const contents = (trials: readonly ResultTrial[]): number =>
      new Set(trials.filter(hasContent).map(({ content = "" }) => form(content))).size;
    return contents([...left, ...right]) > Math.min(contents(left), contents(right));
  };
  // The exact test is quick, and nearly always enough.
  return differAs(String) && differAs(plainText);
}

/** A table's rows may be retries or sorted by score, so their order can't choose which of them count. */
function refuseUnclearSurplus(arm: ResultArm, trials: readonly ResultTrial[], paired: number, id: string): void {
  const surplus = trials[paired];
  const agrees = ({ mark, value }: ResultTrial): boolean => mark === surplus?.mark && value === surplus.value;
  if (!surplus?.line || surplus.repeat !== undefined || trials.every(agrees)) return;
  throw new InputError({
    code: "unequal-repeats",
    at: { file: arm.file, line: surplus.line },
    message: `Arm ${quoted(arm.name)} has ${trials.length} rows for case ${quoted(id)}, which disagree, and the other arm has ${paired}.`,
    hint: 'Remove the rows that should not count, or number the repeats in a "repeat" column.',
  });
}

function nothingShared(baseline: ResultArm, arm: ResultArm, cases: Cases, wanted: (id: string) => boolean): InputError {
  const some = (one: ResultArm): string => {
    const ids = cases.ids.filter((id, number) => wanted(id) && !repeatsOf(one.trials[number]).every(isSkipped));
    return `${one.name} has ${listed(ids, 3) || "none"}`;
  };
  return new InputError({
    code: "no-shared-cases",
    at: { file: arm.file },
    message: `No case was run in both arms: ${some(baseline)}; ${some(arm)}.`,
    hint: "A paired verdict needs the same cases in both. Check the ids and the spelling of the arms, or name the field that holds them with --case.",
  });
}
