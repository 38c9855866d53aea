import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { lab, scratch, write } from "../lab.ts";

/** A test runner of a few lines. As pytest does, it obeys a conftest.py, and exits 0 if every test is skipped. */
const runner = `[ -f conftest.py ] && . ./conftest.py
passed=0 failed=0
for file in "$@"; do
  sh "$file"; status=\${FORCE:-$?}
  case $status in 0) passed=$((passed + 1)) ;; 77) ;; *) failed=$((failed + 1)); echo "FAILED $file" ;; esac
done
echo "$passed passed, $failed failed"
[ $failed = 0 ]
`;

export const testCommand = "sh run-tests.sh {tests}";

/** A test that a source file sets VALUE to its own name. */
export const testOf = (name) => `. "./src/${name}.sh"; [ "$VALUE" = "${name}" ]\n`;
export const feature = (name) => ({ [`src/${name}.sh`]: `VALUE="${name}"\n`, [`tests/test_${name}.sh`]: testOf(name) });

/** A lab beside a repository that has one commit. */
export function shop(files = {}, settings = "") {
  const top = scratch({ "lab/lab.yaml": settings });
  const [folder, repository] = [join(top, "lab"), join(top, "the shop")];
  let day = 0;
  const git = (...args) => {
    const date = `${1_700_000_000 + 86_400 * day++} +0000`;
    const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1", GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date };
    const user = ["-c", "user.name=a", "-c", "user.email=a@example.com"];
    return String(execFileSync("git", [...user, ...args], { cwd: repository, env, stdio: "pipe" })).trim();
  };
  const commit = (message, changed = {}) => {
    write(repository, changed);
    git("add", "-A");
    git("commit", "-qm", message);
    return git("rev-parse", "HEAD");
  };
  write(repository, { "run-tests.sh": runner, ...feature("base"), ...files });
  git("init", "-qb", "main");
  const root = commit("Start");
  const args = (...more) => [
    "cases",
    "from-git",
    "../the shop",
    "--test",
    testCommand,
    "--out",
    "protocols/shop",
    ...more,
  ];
  const mine = (...more) => lab(folder, args("--json", ...more));
  return { folder, repository, out: join(folder, "protocols/shop"), root, git, commit, args, mine };
}
