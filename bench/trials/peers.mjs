import { dirname, join, resolve } from "node:path";
import { folderWith, numbers, subjects, timed } from "./common.mjs";

const task = `
from inspect_ai import Task, task
from inspect_ai.dataset import csv_dataset
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import includes
from inspect_ai.solver import solver
from inspect_ai.util import subprocess

@solver
def script():
    async def run(state, generate):
        ran = await subprocess(["sh", "subject.sh", state.input_text])
        state.output = ModelOutput.from_content("script", ran.stdout)
        return state
    return run

@task
def bench():
    return Task(dataset=csv_dataset("cases.csv"), solver=script(), scorer=includes())
`;
export const countPasses = `
from inspect_ai.log import list_eval_logs, read_eval_log
results = read_eval_log(list_eval_logs("logs")[0], header_only=True).results
print(round(results.completed_samples * results.scores[0].metrics["accuracy"].value))
`;
const config = {
  prompts: ["{{input}}"],
  providers: ["exec: sh subject.sh"],
  tests: "file://cases.csv",
  defaultTest: { assert: [{ type: "contains", value: "{{target}}" }] },
};
const quiet = ["TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION"].map((what) => [`PROMPTFOO_DISABLE_${what}`, "1"]);
/** With only a loopback, a peer neither reports home nor waits for an answer. */
export const offline = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"];

/** The whole environment of a peer that is installed in `folder` and runs in `cwd`. */
export function peerVariables(folder, cwd) {
  const bins = ["inspect/bin", "promptfoo/node_modules/.bin", "node/bin"].map((bin) => resolve(folder, bin));
  const PATH = [...bins, dirname(process.execPath), "/usr/bin:/bin:/usr/sbin:/sbin"].join(":");
  return { PATH, HOME: join(cwd, "home"), LANG: "C.UTF-8", ...Object.fromEntries(quiet) };
}

/** Each peer runs the subject two at a time, grades its output and writes its usual log, with no isolation. */
export function peersIn(folder) {
  const peer = (command, passes) => (trials) => {
    const cwd = folderWith({
      "subject.sh": subjects.same,
      "cases.csv": ["input,target", ...numbers(trials).map((at) => `case ${at},ok`)].join("\n"),
      "task.py": task,
      "promptfooconfig.json": JSON.stringify(config),
      "home/.keep": "",
    });
    const env = peerVariables(folder, cwd);
    const run = (words) => timed([...offline, ...words], { cwd, env });
    const result = run(command.split(" "));
    if (passes(result, run) !== trials) throw new Error(`a trial failed under \`${command}\``);
    return result;
  };
  return {
    "Inspect AI": peer(
      "inspect eval task.py --model none --display none --max-samples 2 --max-subprocesses 2 --log-dir logs",
      (_, run) => Number(run(["python", "-c", countPasses]).stdout),
    ),
    promptfoo: peer("promptfoo eval -j 2 --no-cache --no-table --no-progress-bar", ({ stdout }) =>
      Number(stdout.match(/([\d,]+) passed/)?.[1].replaceAll(",", "")),
    ),
  };
}
