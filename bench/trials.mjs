// What a recorded trial costs, in a small study, in a large one and in a large lab. docs/benchmarks.md has the method.
import { availableParallelism, cpus, loadavg } from "node:os";
import { Command, Option } from "commander";
import { bigLab } from "./trials/big-lab.mjs";
import { cost, scale } from "./trials/cost.mjs";

const parts = {
  cost: (options) => cost({ trials: 2000, ...options }),
  lab: (options) => bigLab({ trials: 1_000_000, ...options }),
  scale: (options) => scale({ trials: 100_000, ...options }),
};

const command = new Command("node bench/trials.mjs").description("Needs Linux, GNU time and bubblewrap.");
command
  .addArgument(command.createArgument("[parts...]", "the parts to run (default: all)").choices(Object.keys(parts)))
  .option("--peers <dir>", "cost: where Inspect AI and promptfoo are installed")
  .option("--runs <n>", "cost, lab: how often each thing is measured", Number, 3)
  .option("--trials <n>", "the largest size (default: cost 2000, lab 1000000, scale 100000)", Number)
  .option("--studies <n>", "lab: how many share its trials", Number, 200)
  .addOption(new Option("--sandbox <kind>", "scale").choices(["bubblewrap", "process"]).default("bubblewrap"))
  .parse();

for (const part of command.args.length > 0 ? command.args : Object.keys(parts)) {
  const load = loadavg()[0].toFixed(1);
  console.log(`\n${availableParallelism()} cores of ${cpus()[0].model}, Node ${process.version}, load ${load}.`);
  await parts[part](command.opts());
}
