// Runs one tool against a provider of its own. It prints a line at the first request, and then its figures as JSON.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { bare, folderWith } from "../trials/common.mjs";
import { peerVariables } from "../trials/peers.mjs";
import { limits, startProvider } from "./server.mjs";
import { tools } from "./tools.mjs";

const [name, limit, calls, peers] = process.argv.slice(2);
const { files, prepare, command, count } = tools[name];
const { url, seen, server } = await startProvider(limits[limit]);
server.once("request", () => console.log("started"));
const cwd = folderWith({ ...files(url, Number(calls)), "home/.keep": "" });
const env = peers ? { ...peerVariables(peers, cwd), BENCH_BASE_URL: url, BENCH_API_KEY: "none" } : bare;
const run = async ([file, ...args]) => (await promisify(execFile)(file, args, { cwd, env, maxBuffer: 2 ** 30 })).stdout;

if (prepare) await run(prepare);
const start = performance.now();
const stdout = await run(command);
const seconds = (performance.now() - start) / 1000;
console.log(JSON.stringify({ seconds, ...seen, ...(await count({ cwd, stdout, run })) }));
server.close();
server.closeAllConnections();
