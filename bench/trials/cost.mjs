import { readFileSync } from "node:fs";
import { join } from "node:path";
import { heading, median, numbers, row, sized, study, subjects } from "./common.mjs";
import { labsBubblewrap, xargs } from "./floor.mjs";
import { peersIn } from "./peers.mjs";

const floor = "xargs, bubblewrap with lab's flags";

/** A trial's cost is the slope of wall time between two sizes, so that start-up is left out. */
export function cost({ runs, trials, peers: folder }) {
  const sizes = [trials / 10, trials].map(sized);
  const peers = folder ? peersIn(folder) : {};
  const lab = (options) => (size) => study(size, options).run;
  const tools = Object.entries({
    "xargs, a plain process": xargs(["sh", "subject.sh"]),
    [floor]: xargs(labsBubblewrap()),
    "lab, a plain process": lab({ sandbox: "process" }),
    "lab, bubblewrap": lab({}),
    "lab, bubblewrap, every output different": lab({ subject: subjects.different }),
    ...peers,
  }).map(([name, run]) => ({ name, run, slopes: [], megabytes: 0 }));

  // The first start of a peer reads thousands of files from the disk.
  for (const { run } of tools) run(10);
  heading("Each run", "", "run", ...sizes.map((size) => `s for ${size} trials`), "ms a trial");
  for (const round of numbers(runs, 1)) {
    for (const tool of round % 2 ? tools : tools.toReversed()) {
      const [few, many] = sizes.map((size) => tool.run(size));
      tool.slopes.push((many.ms - few.ms) / (sizes[1] - sizes[0]));
      tool.megabytes = Math.max(tool.megabytes, many.megabytes);
      row(tool.name, round, (few.ms / 1000).toFixed(2), (many.ms / 1000).toFixed(2), tool.slopes.at(-1).toFixed(2));
    }
  }

  const least = (names) =>
    Math.min(...tools.filter(({ name }) => names.includes(name)).map(({ slopes }) => median(slopes)));
  const [peer, lowest] = [least(Object.keys(peers)), least([floor])];
  heading("A trial", "", "ms", "range", "of the faster peer", "of xargs' bubblewrap", `MB at ${trials} trials`);
  for (const { name, slopes, megabytes } of tools) {
    const ms = median(slopes);
    const range = `${Math.min(...slopes).toFixed(2)} to ${Math.max(...slopes).toFixed(2)}`;
    row(
      name,
      ms.toFixed(2),
      range,
      folder ? (ms / peer).toFixed(2) : "",
      (ms / lowest).toFixed(2),
      megabytes.toFixed(0),
    );
  }
}

/** Studies that grow tenfold, each run once. The record's own times show whether a long one slows down. */
export function scale({ trials, sandbox }) {
  const columns = ["ms a trial, in all", "in the run's first tenth", "in its last", "MB to register", "run", "report"];
  heading(`Scale, in a ${sandbox}`, "trials", ...columns);
  const sizes = [trials / 100, trials / 10, trials].map(sized);
  for (const { size, screen } of [...sizes.map((size) => ({ size })), { size: Math.max(20, sizes[1]), screen: true }]) {
    const { cwd, register, run, findings } = study(size, { sandbox, subject: subjects.different, screen });
    const record = readFileSync(join(cwd, "studies/bench/record.jsonl"), "utf8");
    const times = [...record.matchAll(/^\{"type":"trial-ran".*?"at":"(.*?)"/gm)].map(([, at]) => Date.parse(at));
    const tenth = Math.ceil(size / 10);
    const paces = [0, size - tenth - 1].map((from) => (times[from + tenth] - times[from]) / tenth);
    const steps = [register, run, findings];
    const whole = steps.reduce((sum, { ms }) => sum + ms, 0) / size;
    row(
      screen ? `${size}, as a screen` : size,
      ...[whole, ...paces].map((ms) => ms.toFixed(2)),
      ...steps.map(({ megabytes }) => megabytes.toFixed(0)),
    );
  }
}
