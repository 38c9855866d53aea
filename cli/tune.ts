import { setFlagsFromString } from "node:v8";

/** Sets V8 for a program that is short-lived or mostly waits. The library leaves its host's settings alone. */
export function tuneV8(): void {
  // By default the heap grows to four times what is live: 460 MB for a study that needs 85.
  setFlagsFromString("--heap-growing-percent=20");
  // Node 20 optimises even its module loader, which costs a sixth of a short command. Later ones lack this flag.
  if (process.versions.node.startsWith("20.")) setFlagsFromString("--interrupt-budget=1000000");
}
