export const latency = 1500;

export function seeded(seed) {
  let state = seed * 7919 + 104_729;
  return () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
}

// A provider takes the time and a call's milliseconds. It gives when it answers, or else how long it will be closed.
export const slots = (count) => {
  let ends = [];
  return (now, takes) => {
    ends = ends.filter((end) => end > now);
    if (ends.length >= (typeof count === "function" ? count(now) : count)) return { closed: 1000 };
    ends.push(now + takes);
    return { end: now + takes };
  };
};

export const bucket = (perMinute, burst = perMinute) => {
  let [tokens, at] = [burst, 0];
  return (now, takes) => {
    tokens = Math.min(burst, tokens + ((now - at) * perMinute) / 60_000);
    at = now;
    if (tokens < 1) return { closed: ((1 - tokens) * 60_000) / perMinute };
    tokens--;
    return { end: now + takes };
  };
};

export const sliding = (limit, span = 60_000) => {
  const times = [];
  return (now, takes) => {
    while (times[0] <= now - span) times.shift();
    if (times.length >= limit) return { closed: times[0] + span - now };
    times.push(now);
    return { end: now + takes };
  };
};

/** Its first minute began `phase` milliseconds before the study. */
export const fixed = (limit, phase = 0) => {
  const used = [];
  return (now, takes) => {
    const minute = Math.floor((now + phase) / 60_000);
    used[minute] = (used[minute] ?? 0) + 1;
    return used[minute] > limit ? { closed: 60_000 * (minute + 1) - now - phase } : { end: now + takes };
  };
};

/** Its first call also loads the model. */
export const queue = (count, loading = 0) => {
  const free = Array(count).fill(loading);
  return (now, takes) => {
    const first = free.indexOf(Math.min(...free));
    free[first] = Math.max(free[first], now) + takes;
    return { end: free[first] };
  };
};

export const flaky = (share, provider, seed = 1) => {
  const random = seeded(seed);
  return (now, takes) => (random() < share ? { closed: 1000 } : provider(now, takes));
};

/** Runs `work` on a clock that jumps from timer to timer. Timers fire only between stalls of about `stall` ms. */
async function inSimulatedTime(work, stall, random) {
  const real = { setTimeout, clearTimeout };
  const timers = new Set();
  let [now, stalledUntil] = [0, 0];
  performance.now = () => now;
  globalThis.clearTimeout = (timer) => timers.delete(timer);
  globalThis.setTimeout = (run, milliseconds) => {
    const timer = { run, at: now + milliseconds, unref: () => timer };
    timers.add(timer);
    return timer;
  };
  try {
    const done = work();
    for (await new Promise(setImmediate); timers.size > 0; await new Promise(setImmediate)) {
      let next = { at: Infinity };
      for (const timer of timers) if (timer.at < next.at) next = timer;
      timers.delete(next);
      if (next.at > stalledUntil) stalledUntil = next.at - stall * Math.log(random());
      now = stalledUntil;
      next.run();
    }
    await done;
  } finally {
    Object.assign(globalThis, real);
    delete performance.now;
  }
}

/**
 * Makes the calls. With `varies`, answers differ in length by a factor of about 2, and in speed by about 30%.
 * `served` has each call's milliseconds as a trial's clock counts them, and `taken` what they really were.
 */
export async function simulate(limiter, calls, provider, options = {}) {
  const { varies = false, retryAfter = false, stall = 0, roundTrip = 40, seed = 1 } = options;
  const random = seeded(seed);
  const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
  const factor = (sd) => {
    const normal = Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random());
    return varies ? Math.exp(sd * normal - sd ** 2 / 2) : 1;
  };
  const [served, taken] = [[], []];
  let [left, refused, seconds] = [calls, 0, 0];
  const call = async () => {
    const length = factor(0.8);
    const takes = latency * (0.2 + 0.8 * length) * factor(0.3);
    for (let isRetry = false; ; isRetry = true) {
      const slot = await limiter.slot(undefined, isRetry);
      const { end, closed } = provider(performance.now(), takes);
      await sleep(end ? end - performance.now() : roundTrip);
      if (end) {
        served.push(slot.release({ kind: "answered", work: 20 + 100 * length }));
        taken.push(takes);
        seconds = performance.now() / 1000;
        return;
      }
      const wait = retryAfter ? Math.ceil(closed / 1000) : undefined;
      slot.release({ kind: "refused", retryAfter: wait });
      refused++;
      await sleep(1000 * (wait ?? 0.5));
    }
  };
  const work = async () => {
    while (left-- > 0) await call();
  };
  await inSimulatedTime(() => Promise.all(Array.from({ length: 512 }, work)), stall, random);
  return { seconds, refused: refused / (calls + refused), served, taken };
}
