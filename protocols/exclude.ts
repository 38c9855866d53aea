import picomatch from "picomatch";

/** Whether a path, or a folder above it, is excluded. A pattern with no slash matches at any depth. */
export function excluder(patterns: readonly string[]): (path: string) => boolean {
  if (patterns.length === 0) return () => false;
  const globs = patterns.flatMap((typed) => {
    const pattern = typed.replace(/\/+$/, "");
    const glob = pattern.includes("/") ? pattern.replace(/^\.?\//, "") : `**/${pattern}`;
    return [glob, `${glob}/**`];
  });
  const matches = picomatch(globs, { dot: true, nonegate: true });
  return (path) => matches(path);
}
