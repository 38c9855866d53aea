import { expect, test } from "vitest";
import { audit } from "../../field/audit/audit.ts";
import { long, scratch } from "../lab.ts";
import { json } from "../study.ts";
import { csv, daily, generated, on, transcript } from "./production.ts";

function audited(files, settings = {}) {
  const { features } = audit(scratch(files), { models: {}, telemetry: { files: "t.csv" }, ...settings }, []);
  return Object.fromEntries(features.map((each) => [each.feature, each]));
}

test("follow rates of 0/20, 9/531 and 0/5,797 get SciPy's exact bounds, and only two show a feature ignored", () => {
  const firings = (feature, followed, fired) =>
    Array.from({ length: fired }, (_, n) => ({ session: n, feature, followed: n < followed, headless: n % 2 }));
  // A second firing in a conversation is not a second trial.
  const rows = [...firings("a", 0, 20), ...firings("a", 0, 20), ...firings("b", 9, 531), ...firings("c", 0, 5797)];
  const { a, b, c } = audited({ "t.csv": csv(rows) });
  const near = (value) => expect.closeTo(value, 10);
  expect(a).toMatchObject({ followed: { of: 20, lower: 0, upper: near(0.16843347098308548) }, verdict: "unsettled" });
  expect(b).toMatchObject({
    followed: { count: 9, of: 531, lower: near(0.00777877690920529), upper: near(0.0319301179250901) },
    interactive: { fired: { count: 266, of: 2899 }, followed: { count: 5, of: 266 } },
    headless: { fired: { count: 265, of: 2898 }, followed: { count: 4, of: 265 } },
    posterior: { alpha: 10, beta: 523 },
    verdict: "useless",
  });
  expect(c).toMatchObject({ followed: { lower: 0, upper: near(0.0006361404186694025) }, verdict: "useless" });
});

test("a row a firing, lists, and a column a feature give one audit", () => {
  const shapes = [
    "session,feature,followed,success\n1,a,yes,1\n1,b,no,1\n2,a,no,0\n3,,,0\n",
    'Session ID;Fired;Followed;Success\n1;"[""a"", ""b""]";a;TRUE\n2;a;;FALSE\n3;[];;FALSE\n',
    "session,fired_a,followed_a,fired_b,followed_b,success\n1,1,1,1,0,1\n2,1,0,0,,0\n3,0,,0,,0\n",
  ];
  const [first, ...others] = shapes.map((text) => audited({ "t.csv": text }));
  expect(first.a).toMatchObject({
    fired: { count: 2, of: 3 },
    followed: { count: 1, of: 2 },
    lift: { estimate: 0.5 },
    small: true,
  });
  expect(others).toEqual([first, first]);
});

test("a feature is harmful only where trouble was recorded, and came after it", () => {
  const rows = daily(0, 10, (_, place) => ({ feature: place < 8 ? "f" : "", success: place > 6 && place < 18 }));
  const withTrouble = (troubled) => csv(rows.map((row, index) => ({ ...row, trouble: troubled(index % 20) })));
  expect(audited({ "t.csv": csv(rows) }).f.verdict).toBe("suspect");
  expect(audited({ "t.csv": withTrouble(() => false) }).f.verdict).toBe("suspect");
  expect(audited({ "t.csv": withTrouble((place) => place % 8 === 0) }).f.verdict).toBe("harmful");
  expect(audited({ "t.csv": withTrouble((place) => place < 6) }).f.verdict).toBe("confounded");
});

test("a feature that mostly fires in trouble is confounded even where its lift is above 0", () => {
  const rows = daily(0, 10, (_, place) => ({ feature: place < 8 ? "f" : "", success: place < 9 }));
  const verdict = (troubled) =>
    audited({ "t.csv": csv(rows.map((row, at) => ({ ...row, trouble: troubled(at % 20) }))) }).f.verdict;
  expect(verdict((place) => place % 8 === 0)).toBe("helpful");
  expect(verdict((place) => place < 6 || place > 17)).toBe("confounded");
});

test("a feature is not credited with a good month, a skilled user or the feature that it fires with", () => {
  const rows = daily(0, 40, (date, place) => {
    const isSkilled = place >= 16;
    const fired = {
      early: date < 20 && place % 2 === 0,
      late: date >= 20 && place % 2 === 0,
      personal: isSkilled && date % 2 === 0,
      good: place < 8,
      rider: place < 6,
    };
    return {
      user: isSkilled ? "ada" : `u${date}.${place}`,
      feature: Object.keys(fired)
        .filter((name) => fired[name])
        .join(";"),
      success: isSkilled || fired.good || date >= 20,
    };
  });
  const { early, late, personal, good, rider } = audited({ "t.csv": csv(rows) });
  for (const { lift } of [early, late, personal]) expect(Math.abs(lift.estimate)).toBeLessThan(0.01);
  expect(good.verdict).toBe("helpful");
  expect(rider).toMatchObject({ verdict: "unsettled", reason: "fires-with-another", fires_with: "good" });
});

test("in transcripts: markers, trouble before a firing, and what became of keywords since they were added", () => {
  const features = csv(
    [
      ["retry", "", "Try again", "--retry", ""],
      ["broken", "deploy", "", "", on(2)],
      ["late", "rebase", "", "", on(2)],
      ["undated", "deploy", "", "", ""],
      ["greedy", "the", "Be brief", "", on(-1)],
    ].map(([feature, keywords, marker, followed_marker, added]) => ({
      feature,
      keywords,
      marker,
      followed_marker,
      added,
    })),
  );
  const files = Array.from({ length: 24 }, (_, n) => {
    const steps =
      n % 4 ? [["ls", false]] : [["make", true], "Hint: try again.", [n % 8 ? "make --retry" : "ls", false]];
    const prompt = n === 0 ? "Rebase the branch" : n === 9 ? "Deploy the site" : `Redeploy the site ${n}`;
    return [`logs/${n}.jsonl`, transcript(`s${n}`, on(n), prompt, ["Be brief.", ...steps])];
  });
  const settings = {
    transcripts: ["logs"],
    audit: { from: "transcripts", features: "f.csv", outcome: "tool-error", better: "lower" },
  };
  expect(audited({ ...Object.fromEntries(files), "f.csv": features }, settings)).toMatchObject({
    retry: {
      verdict: "confounded",
      fired: { count: 6, of: 24 },
      followed: { count: 3, of: 6 },
      in_trouble: { count: 6 },
    },
    broken: { verdict: "suspect", keywords: { status: "should-have-fired", missed: 1 } },
    late: { verdict: "silent", keywords: { status: "never-came-up" } },
    undated: { verdict: "silent", keywords: { status: "unknown" } },
    greedy: { verdict: "suspect", keywords: { status: "fires-on-everything" } },
  });
});

long("on 2,000 generated conversations with 150 features", () => {
  test("the planted ones are found, removal ideas are added once, and decisions can be undone", async () => {
    const folder = scratch({ "lab.yaml": "telemetry: { files: t.csv }", "t.csv": generated(150) });
    const { features, new_ideas } = await json(folder, ["field", "audit"]);
    const named = (holds) => features.filter(holds).map(({ feature }) => feature);
    expect(features).toHaveLength(150);
    expect(named(({ verdict }) => verdict === "helpful")).toEqual(["helpful-1", "helpful-2"]);
    expect(named(({ verdict }) => verdict === "harmful")).toEqual(["harmful-3"]);
    expect(named(({ verdict }) => verdict === "confounded")).toEqual(
      expect.arrayContaining(named(({ feature }) => /^confounded/.test(feature))),
    );
    const useless = features.filter(({ verdict }) => verdict === "useless");
    expect(useless.map(({ feature }) => feature)).toContain("ignored-4");
    expect(useless.length).toBeGreaterThan(10);
    expect(useless.filter(({ small }) => small)).toEqual([]);
    expect(new_ideas).toHaveLength(useless.length + 1);

    await json(folder, ["field", "retire", "ignored-4", "--reason", "Nobody follows it"]);
    await json(folder, ["field", "promote", "helpful-1", "--reason", "It helps"]);
    const restored = await json(folder, ["field", "restore", "ignored-4", "--reason", "Too soon"]);
    expect(restored.history.map(({ standing }) => standing)).toEqual(["retired", "active"]);
    const again = await json(folder, ["field", "audit"]);
    expect(again.new_ideas).toEqual([]);
    expect(again.features.filter(({ standing }) => standing !== "active")).toMatchObject([{ feature: "helpful-1" }]);
    const { ideas } = await json(folder, ["ideas", "list"]);
    expect(
      ideas
        .filter(({ removal }) => removal)
        .map(({ id }) => id)
        .sort(),
    ).toEqual(new_ideas.sort());
  });
});
