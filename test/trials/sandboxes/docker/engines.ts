import { once } from "node:events";
import { createServer } from "node:http";
import { connect, createServer as createRelay } from "node:net";
import { join } from "node:path";
import { afterAll, beforeAll, describe, onTestFinished } from "vitest";
import { scratch } from "../../../lab.ts";

export const address = process.env.LAB_TEST_DOCKER;
export const bare = { files: [], home: [], mounts: [], network: false, serves: false, image: "busybox:local" };

function setVariables(variables) {
  const before = Object.keys(variables).map((name) => [name, process.env[name]]);
  const set = (entries) => {
    for (const [name, value] of entries) {
      if (value === undefined) delete process.env[name];
      else process.env[name] = value;
    }
  };
  set(Object.entries(variables));
  return () => set(before);
}

/** Sets variables until the test ends. */
export function withVariables(variables) {
  onTestFinished(setVariables(variables));
}

export function onRealEngine(name, tests) {
  describe.skipIf(!address)(`${name} (needs an engine with busybox:local in LAB_TEST_DOCKER)`, () => {
    let restore: () => void;
    beforeAll(() => {
      restore = setVariables({ DOCKER_HOST: address });
    });
    afterAll(() => restore());
    tests();
  });
}

/** The real engine, for looking behind the sandbox's back. */
export async function docker() {
  return new (await import("dockerode")).default();
}

async function listen(server) {
  const socket = join(scratch(), "engine.sock");
  const sockets = new Set<import("node:net").Socket>();
  server.on("connection", (each) => sockets.add(each));
  await once(server.listen(socket), "listening");
  const cut = () => {
    for (const each of sockets) each.destroy();
  };
  onTestFinished(() => {
    server.close();
    cut();
  });
  withVariables({ DOCKER_HOST: `unix://${socket}` });
  return { cut };
}

/** Points DOCKER_HOST at a server with these answers, each chosen by a pattern over `METHOD /path?query`. */
export async function scriptedEngine(answers) {
  const asked: string[] = [];
  const server = createServer((request, response) => {
    const line = decodeURIComponent(`${request.method} ${request.url}`);
    asked.push(line);
    const answer = Object.entries(answers).find(([pattern]) => new RegExp(pattern).test(line))?.[1];
    request.resume().on("end", () => {
      if (typeof answer === "function") answer(response);
      else response.writeHead(answer ? 200 : 404).end(JSON.stringify(answer ?? { message: "no such thing" }));
    });
  });
  return { asked, ...(await listen(server)) };
}

/** Points DOCKER_HOST at a relay to the real engine, which can rewrite requests, go silent or die. */
export async function relayedEngine(rewrite = (text: string) => text) {
  const url = new URL(String(address));
  const state = { silent: false };
  const server = createRelay({ allowHalfOpen: true }, (near) => {
    const place = url.protocol === "unix:" ? { path: url.pathname } : { host: url.hostname, port: Number(url.port) };
    const far = connect({ ...place, allowHalfOpen: true });
    for (const [from, to, change] of [
      [near, far, rewrite],
      [far, near, String],
    ] as const) {
      from.on("data", (chunk) => state.silent || to.write(change(chunk.toString("latin1")), "latin1"));
      from.on("end", () => state.silent || to.end());
      from.on("error", () => to.destroy());
    }
    near.on("close", () => far.destroy());
  });
  return Object.assign(state, await listen(server));
}
