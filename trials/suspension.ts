const beatMilliseconds = 1000;

/** Starts to watch this process. What it returns stops that, and gives the most seconds that it stood still. */
export function watchSuspension(): () => number {
  let last = performance.now();
  let longest = 0;
  const beat = (): void => {
    const now = performance.now();
    longest = Math.max(longest, now - last - beatMilliseconds);
    last = now;
  };
  const timer = setInterval(beat, beatMilliseconds);
  return () => {
    clearInterval(timer);
    beat();
    return longest / 1000;
  };
}
