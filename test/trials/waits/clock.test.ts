import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test, vi } from "vitest";
import { TrialClock } from "../../../trials/clock.ts";
import { kinds, long } from "../../lab.ts";
import { modelServer } from "../../model-server.ts";
import { prompts, settings } from "../../models/studies.ts";
import { events, json, numbered, protocol, registered, withoutBubblewrap } from "../../study.ts";
import { call, oneSlotProvider, slowProvider } from "./providers.ts";

test("calls that are asked together overlap on the clock, and the queue and failed attempts cost nothing", () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const clock = new TrialClock();
  const serve = (timed, milliseconds) => {
    timed.slot = { servedAt: performance.now() };
    vi.advanceTimersByTime(milliseconds);
    timed.slot = undefined;
  };
  vi.advanceTimersByTime(1000);
  const together = [clock.call(), clock.call(), clock.call()];
  vi.advanceTimersByTime(60_000);
  serve(together[0], 500);
  expect(clock.seconds).toBe(1);
  for (const timed of together) {
    serve(timed, 2000);
    timed.end(2000);
  }
  expect([clock.seconds, clock.waitedSeconds]).toEqual([3, 64.5]);

  // One call is always in the queue here, which must not stop the clock for ever.
  let queued = clock.call();
  for (let round = 0; round < 10; round++) {
    const [timed, next] = [queued, clock.call()];
    serve(timed, 1000);
    timed.end(1000);
    queued = next;
  }
  expect(clock.seconds).toBe(8);
});

const stops = (folder, arm) =>
  events(folder, "trial-ran")
    .filter((run) => !arm || run.arm === arm)
    .map(({ stop }) => stop);

async function run(draft, files, flags = [], env = {}) {
  const folder = await registered(draft, files, env);
  const { studies } = await json(folder, ["run", "s", ...flags], 0, env);
  return { folder, verdict: studies[0].verdict, faults: events(folder, "trial-faulted") };
}

const agent = (script, seconds, rest = {}) =>
  protocol(script, { baseline: { model: "small", limits: { seconds } }, contained: false, ...rest });

long("a trial's time (skipped without LAB_TEST_LONG)", () => {
  test.each(["a queue", "429s"])("an arm that loops in some of its runs harms, behind %s", async (obstacle) => {
    // Whether a run loops is the server's draw, so a run that was tried again would get a new one.
    let draws = 0;
    const answer = ({ prompt }, index) => {
      if (obstacle === "429s" && index % 10 === 9) return { status: 429 };
      return prompt === "draw new" && draws++ % 4 === 0 ? "loop" : "go";
    };
    const { url } = await slowProvider(150, { answer });
    const draw = call("draw $V").replace(">/dev/null", ">answer");
    const script = `${draw}; while grep -q loop answer; do ${call("more")}; done; echo yes`;
    const stages = [{ cases: "cases.csv", decide: { ok: { rule: "no-harm" } } }];
    const { folder, verdict, faults } = await run(
      agent(script, 3, { stages }),
      { "lab.yaml": settings(url, { small: { concurrency: 8 } }), "cases.csv": numbered(32) },
      ["--jobs", "20"],
    );
    expect([verdict, faults]).toEqual(["harms", []]);
    expect(stops(folder, "new").filter((stop) => stop === "out-of-time")).toHaveLength(8);
  });

  test.each(kinds)("a wait for a 429 that is longer than the limit costs nothing, in a %s", async (kind) => {
    const { url } = await modelServer([{ status: 429, headers: { "retry-after": "3" } }, "hi"]);
    const { folder, faults } = await run(
      agent(`${call("a")}; echo yes`, 2),
      { "lab.yaml": settings(url), "cases.csv": numbered(5) },
      [],
      kind === "process" ? withoutBubblewrap() : {},
    );
    expect([faults, stops(folder)]).toEqual([[], Array(10).fill("completed")]);
  });

  test("with more jobs than slots, an agent that needs half its limit, and has its own time-out, loses nothing", async () => {
    const { url, requests, seen } = await slowProvider(700);
    const script = `for step in 1 2; do ${call("$step", "--max-time 1.9")}; done; echo yes`;
    const { folder, faults } = await run(
      agent(script, 3),
      { "lab.yaml": settings(url, { small: { concurrency: 8 } }), "cases.csv": numbered(24) },
      ["--jobs", "24"],
    );
    expect([faults, stops(folder), requests.length]).toEqual([[], Array(48).fill("completed"), 96]);
    expect(seen.most).toBeLessThanOrEqual(8);
  });

  test("an agent whose own time-out ends a wait of the lab's is not scored for it", async () => {
    const { url } = await modelServer([{ status: 429, headers: { "retry-after": "5" } }, "hi"]);
    const { folder, faults } = await run(agent(`(${call("a", "--max-time 2")}) && echo yes || echo no`, 30), {
      "lab.yaml": settings(url),
      "cases.csv": numbered(5),
    });
    expect(faults).toMatchObject([{ fault: "provider-failed" }]);
    expect(events(folder, "trial-graded").map(({ values }) => values.ok)).toEqual(Array(10).fill(1));
  });

  test("a server with one slot gives no time-outs, though a call takes most of the limit", async () => {
    const { url } = await oneSlotProvider(700);
    const baseline = { model: "small", prompt: "old {{input}}", limits: { seconds: 1.2 } };
    const { folder, faults } = await run(prompts({ baseline }), {
      "lab.yaml": settings(url),
      "cases.csv": numbered(6),
    });
    expect([faults, stops(folder)]).toEqual([[], Array(12).fill("completed")]);
  });

  test("nor does one whose first call is slow, so that a wait in its queue looks like a slow call", async () => {
    const { url } = await oneSlotProvider(700, 500);
    const baseline = { model: "small", prompt: "old {{input}}", limits: { seconds: 1.4 } };
    const { folder } = await run(prompts({ baseline }), { "lab.yaml": settings(url), "cases.csv": numbered(6) });
    expect(stops(folder)).toEqual(Array(12).fill("completed"));
  });

  test("an arm that is too slow gets no more time for being sent while the server's limit is being found", async () => {
    const { url } = await modelServer(async ({ prompt }) => {
      await new Promise((resolve) => setTimeout(resolve, prompt.startsWith("new") ? 1900 : 300));
      return "yes";
    });
    // The call is under half of the trial, so it is no hang.
    const script = `sleep 2.6; ${call("$V")}; echo yes`;
    const { folder } = await run(agent(script, 4), { "lab.yaml": settings(url), "cases.csv": numbered(5) }, [
      "--jobs",
      "5",
    ]);
    expect(stops(folder, "new")).toEqual(Array(5).fill("out-of-time"));
  });

  test.each([
    ["white space", "application/json", " "],
    ["comments", "text/event-stream", ": keep-alive\n\n"],
    ["pings", "text/event-stream", 'event: ping\ndata: {"type": "ping"}\n\n'],
  ])("a 200 and then only %s is the provider's fault", async (_, type, beat) => {
    const server = createServer((_request, response) => {
      response.writeHead(200, { "content-type": type });
      const timer = setInterval(() => response.write(beat), 50);
      response.on("close", () => clearInterval(timer));
    }).listen(0, "127.0.0.1");
    await once(server, "listening");
    onTestFinished(() => void server.close());
    const baseline = { model: "small", prompt: "old {{input}}", limits: { seconds: 0.8 } };
    const folder = await registered(prompts({ baseline }), {
      "lab.yaml": settings(`http://127.0.0.1:${server.address().port}/v1`),
    });
    await json(folder, ["run", "s"], 3);
    expect([events(folder, "paused"), stops(folder)]).toMatchObject([[{ code: "provider-failed" }], []]);
  });

  test("a crash after a request that the gateway refused is a fault, though a model had answered", async () => {
    const { url } = await modelServer("hi");
    const upload = 'curl -sSf "$OPENAI_BASE_URL/uploads" -H "authorization: Bearer $OPENAI_API_KEY" -d {}';
    const script = `${call("a")}; if [ $V = new ]; then ${upload} || exit 1; fi; echo yes`;
    const folder = await registered(agent(script, 30), { "lab.yaml": settings(url) });
    await json(folder, ["run", "s"], 3);
    expect(events(folder, "paused")).toMatchObject([
      { code: "setup-failed", message: expect.stringContaining("POST /v1/uploads") },
    ]);
    expect(stops(folder, "new")).toEqual([]);
  });

  test("an exit that `retry_exit` names is a fault, and the study waits until the endpoint takes calls again", async () => {
    let closedAt: number | undefined;
    const { url, requests } = await modelServer((_, index) => {
      if (index === 4) closedAt = Date.now();
      return closedAt && Date.now() - closedAt < 2500 ? { status: 429 } : "hi";
    });
    const baseline = { network: true, retry_exit: [22] };
    const { folder, faults } = await run(
      protocol(`curl -sSf ${url}/chat/completions -d {} >/dev/null && echo yes`, { baseline, contained: false }),
      {},
      ["--jobs", "2"],
    );
    expect(stops(folder)).toEqual(Array(16).fill("completed"));
    expect(faults[0]).toMatchObject({ fault: "provider-failed", message: expect.stringContaining("429") });
    // Two at a time, at once and after a second.
    expect(requests.length).toBeLessThanOrEqual(16 + 4);
  });
});
