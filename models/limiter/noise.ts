/** A request, as it was sent. */
export interface Request {
  at: number;
  /** It was sent more slowly than the provider had accepted before, so load does not explain a refusal. */
  isControl: boolean;
  isRefused: boolean;
}

/** So many refused, of so many requests in a row. */
export interface Run {
  refused: number;
  sent: number;
}

/** The least share of random refusals that is assumed. At this share, two in a row show a limit. */
const minShare = 0.015;
const maxShare = 0.6;
/** The share starts as if this many requests had been accepted, and rests on about the last hundred. */
const priorRequests = 6;
const fading = 0.99;
/** Log likelihood ratios: refusals show a limit above the first, and are put down to chance under the second. */
const surprising = 8;
const ordinary = 5.5;
/** Longer runs of refusals are not counted as random. */
const maxRun = 5;

/** Measures the share of requests that a busy provider refuses however slowly it is asked. */
export class Noise {
  #controls = 0;
  #refused = 0;

  get share(): number {
    return Math.min(Math.max(minShare, this.#refused / (this.#controls + priorRequests)), maxShare);
  }

  /** `before`: the refused requests just before this accepted one, with no pause in between. */
  accepted(request: Request, before: readonly Request[]): void {
    if (!request.isControl || before.length > maxRun) return;
    const refused = before.filter(({ isControl }) => isControl).length;
    this.#controls = fading * this.#controls + 1 + refused;
    this.#refused = fading * this.#refused + refused;
  }

  /** The latest of these requests, if more of them were refused than chance explains. */
  excess(requests: readonly Request[]): Run | undefined {
    const run = { refused: 0, sent: 0 };
    for (let at = requests.findLastIndex(({ isRefused }) => isRefused); at >= 0; at--) {
      run.sent++;
      if (requests[at]?.isRefused) run.refused++;
      if (this.#surprise(run) > surprising) return run;
    }
    return undefined;
  }

  explains(run: Run): boolean {
    return this.#surprise(run) < ordinary;
  }

  #surprise({ refused, sent }: Run): number {
    const { share } = this;
    const term = (count: number, chance: number): number => count && count * Math.log(count / (sent * chance));
    return refused > share * sent ? term(refused, share) + term(sent - refused, 1 - share) : 0;
  }
}
