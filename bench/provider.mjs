// How close a study with default settings comes to the speed that its provider allows.
//   node bench/provider.mjs [--calls 2000] [--limit slots|bucket|window] [--peers FOLDER] [--peer-calls N]
// FOLDER holds the peers as for bench/trials.mjs, with the `openai` package added to Inspect's environment.
// The peers take up to 25 minutes for 2,000 calls. --peer-calls gives them fewer, and each row says how many.
import { spawn } from "node:child_process";
import { availableParallelism, cpus, loadavg } from "node:os";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { callSeconds, limits } from "./provider/server.mjs";
import { heading, row } from "./trials/common.mjs";
import { offline } from "./trials/peers.mjs";

const { values } = parseArgs({
  options: {
    calls: { type: "string", default: "2000" },
    limit: { type: "string", multiple: true, default: Object.keys(limits) },
    peers: { type: "string" },
    "peer-calls": { type: "string" },
  },
});
const [labCalls, peerCalls] = [values.calls, values["peer-calls"] ?? values.calls].map((text) => {
  if (!/^\d+$/.test(text)) throw new Error(`"${text}" is not a number of calls`);
  return 2 * Math.max(5, Math.ceil(text / 2));
});
const one = fileURLToPath(new URL("provider/one.mjs", import.meta.url));

/** Resolves at the tool's first request, with what waits for its figures. */
async function start(tool, limit) {
  const calls = tool === "lab" ? labCalls : peerCalls;
  const command = [process.execPath, one, tool, limit, String(calls)];
  const [file, ...args] = tool === "lab" ? command : [...offline, ...command, values.peers];
  const { stdout } = spawn(file, args, { stdio: ["ignore", "pipe", "inherit"] });
  const lines = createInterface(stdout)[Symbol.asyncIterator]();
  await lines.next();
  const figures = lines.next();
  return async () => {
    const { value } = await figures;
    if (!value) throw new Error(`${tool} failed under the limit "${limit}"`);
    return { tool, limit, calls, ...JSON.parse(value) };
  };
}

// The peers take many minutes and mostly wait, so all their runs go on together, beside each of lab's in turn.
const peers = values.peers ? ["Inspect AI", "promptfoo"] : [];
const peerRuns = await Promise.all(values.limit.flatMap((limit) => peers.map((peer) => start(peer, limit))));
const results = [];
const loads = [];
for (const limit of values.limit) {
  results.push(await (await start("lab", limit))());
  loads.push(loadavg()[0].toFixed(1));
}
for (const finish of peerRuns) results.push(await finish());

const columns = [
  "limit",
  "tool",
  "calls",
  "calls a second",
  "seconds",
  "least",
  "times the least",
  "first call to last",
  "refused",
  "most at once",
  "passed",
  "faults",
];
heading(`Calls of ${callSeconds} s, from the command's start to its end`, ...columns);
for (const name of values.limit) {
  for (const { tool, calls, seconds, busy, answered, refused, most, passed, faults } of results.filter(
    ({ limit }) => limit === name,
  )) {
    const share = `${((100 * refused) / (answered + refused)).toFixed(1)}%`;
    const least = limits[name].least(calls);
    row(
      limits[name].title,
      tool,
      calls,
      (calls / seconds).toFixed(1),
      seconds.toFixed(1),
      least.toFixed(1),
      calls < labCalls ? "" : (seconds / least).toFixed(2),
      busy.toFixed(1),
      share,
      most,
      passed,
      faults ?? "",
    );
  }
}
if (values.peers && peerCalls < labCalls) {
  console.log(
    `\nThe peers made ${peerCalls} calls, and lab made ${labCalls}. Compare calls a second, with care: in a shorter run, starting up weighs more, and a limit for each minute may never be met.`,
  );
}
console.log(
  `\n${availableParallelism()} cores of ${cpus()[0].model}, Node ${process.version}, load ${loads.join(", ")}.`,
);
if (results.some(({ tool, passed, faults }) => tool === "lab" && (passed !== labCalls || faults > 0)))
  process.exitCode = 1;
