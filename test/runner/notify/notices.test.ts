import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { Outbox } from "../../../archive/outbox.ts";
import { queueNews } from "../../../runner/notify/notices.ts";
import { at } from "../../clock.ts";
import { lab, long, scratch, write } from "../../lab.ts";
import { json } from "../../study.ts";
import { labOf, read, recording, swap } from "../handoffs/labs.ts";

/** Answers with these statuses, and then with 200. */
async function webhook(statuses) {
  const bodies = [];
  const server = createServer(async (request, response) => {
    const body = JSON.parse(Buffer.concat(await request.toArray()).toString() || "null");
    const status = statuses.shift() ?? 200;
    if (status === 200) bodies.push(body);
    response.writeHead(status, { location: "/elsewhere" }).end();
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close());
  return { bodies, url: `http://127.0.0.1:${server.address().port}/services/hidden-part` };
}

test("an old lab's results share one notice, and what waits for a person has its own", async () => {
  const folder = scratch();
  const now = new Date();
  const ago = (hours) => new Date(now.getTime() - hours * 3600_000).toISOString();
  const old = Array.from({ length: 200 }, (_, n) => ({
    key: `${n}`,
    kind: "verdict",
    text: `s${n}`,
    happened: ago(30 + n),
  }));
  const fresh = { key: "new", kind: "verdict", text: "at 10.1.2.3", happened: ago(1) };
  await queueNews({ settings: { models: {} }, now }, new Outbox(folder), [
    ...old,
    fresh,
    { key: "p", kind: "paused", text: "p" },
  ]);
  const outbox = new Outbox(folder);
  expect([...outbox.pending.values()]).toMatchObject([
    { kind: "digest" },
    { text: "at [private-address]" },
    { kind: "paused" },
  ]);
  expect(old.every(({ key }) => outbox.queued.has(key))).toBe(true);
});

long("notices", () => {
  test("a webhook is retried until it takes the notice, gets it once, and reads it as text", async () => {
    const { bodies, url } = await webhook([500, 302]);
    const folder = await labOf(swap(), { notify: { webhook_env: "HOOK" } });
    const env = { HOOK: url };
    await json(folder, ["halt", "s", "--reason", "<!channel> & see /home/ada/notes"]);
    for (const hour of [1, 2, 3, 4, 5])
      await json(folder, ["tick"], 0, { ...env, ...at(`2090-01-01T0${hour}:00:00Z`) });
    expect(bodies).toMatchObject([
      { text: expect.stringContaining("&lt;!channel&gt; &amp; see [home-path]/notes"), mrkdwn: false },
    ]);
    expect(read(folder, "archive/notices.jsonl")).toContain("answered 302");
    expect(read(folder, "archive/notices.jsonl")).not.toContain("hidden-part");
  });

  test("a pause is told once, however many ticks meet it, and so is a spent budget", async () => {
    const settings = { notify: { command: recording("notices.txt") } };
    const draft = swap();
    draft.baseline.secrets = ["PARTNER"];
    const folder = scratch({
      "lab.yaml": stringify(settings),
      "study.yaml": stringify(draft),
      "cases.csv": "input\n1\n2\n3\n4\n5\n",
      "old.txt": "no\n",
      "new.txt": "yes\n",
    });
    await json(folder, ["register", "study.yaml"], 0, { PARTNER: "plain words" });
    await lab(folder, ["tick"]);
    write(folder, { "lab.yaml": stringify({ ...settings, budget: { month: 0 } }) });
    for (const _ of [1, 2]) await lab(folder, ["tick"]);
    expect(read(folder, "notices.txt").match(/^[\w-]+(?=\|)/gm)).toEqual(["paused", "budget-spent"]);
    expect(read(folder, "notices.txt")).toContain("PARTNER is not set");
  });
});
