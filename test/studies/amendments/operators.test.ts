import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { lab, long, scratch, write } from "../../lab.ts";
import { events, json, protocol, registered } from "../../study.ts";
import { amend, forge } from "./changes.ts";

function keyPair() {
  const file = join(scratch(), "key");
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", file]);
  return { file, listed: readFileSync(`${file}.pub`, "utf8").trim() };
}

const listing = (operators) => ({ "lab.yaml": stringify({ operators }) });
const halt = (folder, approval, status, env) =>
  json(folder, ["halt", "s", "--reason", "Enough.", ...(approval ? ["--approval", approval] : [])], status, env);
const approve = async (folder, key, ...what) =>
  (await json(folder, ["approve", "s", ...what, "--key", key.file])).approval;

test("a claimed approval is refused and logged, and a signed one halts", async () => {
  const key = keyPair();
  const folder = await registered(protocol("true"), listing({ owner: key.listed }));
  const claimed = await halt(folder, "the owner said yes", 1, { LAB_OPERATOR: "agent-7" });
  expect(claimed.error.code).toBe("not-approved");
  expect(events(folder, "refused")).toMatchObject([{ action: "halt", by: expect.stringMatching(/^agent-7 \(/) }]);
  await halt(folder, await approve(folder, key, "halt"), 0);
  expect(readFileSync(join(folder, "studies/s/findings.md"), "utf8")).toContain("approved by owner");
});

long("operators", () => {
  test("editing lab.yaml, or an approval, gains nothing; verify checks the signatures", async () => {
    const [owner, cheat] = [keyPair(), keyPair()];
    const [first, second] = ["First", "Second"].map((title) => protocol("true", { title }));
    const folder = await registered(first, listing({ owner: owner.listed }));

    write(folder, { "lab.yaml": "" });
    await halt(folder, undefined, 1);
    write(folder, listing({ owner: owner.listed, cheat: cheat.listed }));
    expect((await json(folder, ["approve", "s", "halt", "--key", cheat.file], 1)).error.code).toBe("not-an-operator");
    const twin = await registered(first, listing({ cheat: cheat.listed }));
    await halt(folder, await approve(twin, cheat, "halt"), 1);

    write(folder, { "study.yaml": stringify(second) });
    const approval = await approve(folder, owner, "amend", "study.yaml");
    const edited = Buffer.from(approval, "base64url").toString().replace('"amend"', '"halt"');
    await halt(folder, approval, 1);
    await halt(folder, Buffer.from(edited).toString("base64url"), 1);
    await amend(folder, protocol("echo yes"), ["--approval", approval], 1);
    await amend(folder, second, ["--approval", approval]);
    await amend(folder, second, ["--approval", approval], 1);
    expect(events(folder, "refused").map(({ reason }) => reason)).toEqual(
      ["none was given", "not signed", "another action", "edited since", "another amendment", "used already"].map(
        (why) => expect.stringContaining(why),
      ),
    );
    await json(folder, ["verify"]);

    write(folder, { "study.yaml": stringify({ ...first, id: "t" }) });
    await json(folder, ["register", "study.yaml"]);
    expect(events(folder, "deviation", "t")[0].what).toContain("keys have changed");

    forge(folder, (all) => {
      const amended = all.find(({ type }) => type === "amended");
      return [...all, { ...amended, type: "halted", dollars: 0 }, { ...amended, type: "waived", approval: undefined }];
    });
    const { status, stdout } = await lab(folder, ["verify", "s"]);
    expect(status).toBe(1);
    expect(stdout).toMatch(/approval to halt.*was used twice[\s\S]*approval to waive.*is missing/);
  });
});
