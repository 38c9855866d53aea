import { shellWord } from "../../common/text.ts";
import { runnerSettings } from "./paths.ts";

/** The folder, among a case's hidden files, that has the grader's own. */
const own = ".lab";

const skipped = "\\( -name .git -o -name node_modules -o -name site-packages \\) -prune -o";

const isSetting = runnerSettings
  .map((name) => (name.includes("/") ? `-path ${shellWord(`*/${name}`)}` : `-name ${shellWord(name)}`))
  .join(" -o ");

const before = `# Undoes what could pass the tests without a fix, and puts the names of the test files in "$@".
while IFS= read -r path; do [ -d "$path" ] || rm -f "./$path"; done < ${own}/deleted-tests
find . ${skipped} \\( ${isSetting} \\) ! -type d -print |
  grep -vxF -f ${own}/restored | while IFS= read -r path; do rm -f "$path"; done
find . ${skipped} -name __pycache__ -prune -exec rm -rf {} +
set --
while IFS= read -r path; do set -- "$@" "$path"; done < ${own}/tests
export NO_COLOR=1 PYTEST_ADDOPTS=--verbosity=0 npm_config_userconfig=/dev/null
`;

const after = String.raw`# Says yes if the tests exited 0 and at least as many passed as with the real fix, so that skipping is no fix.
tail -c 1000000 ${own}/output
# Node reports a file that ends before any test as one test that passed, under the file's name.
counts=$(TOP="$(pwd -P)/" awk '
  FILENAME ~ /restored$/ { if (/\.[cm]?[jt]s$/) while (sub(/^[^\/]*\//, "")) isFile[$0] = 1; next }
  { gsub(/\033\[[0-9;]*m/, "") }
  /^(ok [0-9]+ -|✔) / {
    name = $0
    sub(/^(ok [0-9]+ -|✔) /, "", name); sub(/ \([0-9.]+ms\)$/, "", name); gsub(/\\#/, "#", name)
    if (index(name, ENVIRON["TOP"]) == 1) name = substr(name, length(ENVIRON["TOP"]) + 1)
    if (name in isFile) files++
  }
  /^ *Test (Files|Suites)/ { next }
  match($0, /[0-9]+ (passed|passing)/) { count += substr($0, RSTART, RLENGTH); next }
  /^[^ ]+ pass [0-9]+$/ { count += $3; isNode = 1 }
  /^Ran [0-9]+ tests? in / { count += $2 }
  /^OK \(/ && match($0, /skipped=[0-9]+/) { count -= substr($0, RSTART + 8, RLENGTH - 8) }
  /^ *--- PASS/ { count++ }
  END { if (!isNode) files = 0; print (count > files ? count - files : 0), files + 0 }' ${own}/restored ${own}/output)
set -- "$1" $counts
read -r needed allowed < ${own}/needed
echo "Exit status $1; tests passed: $2; needed: $needed." >&2
[ "$3" = 0 ] || echo "Files that ended with no test run: $3; allowed: $allowed." >&2
case $1 in
  0) [ "$2" -ge "$needed" ] && { [ "$allowed" = any ] || [ "$3" -le "$allowed" ]; } ;;
  126 | 127) exit "$1" ;;
  *) exit 1 ;;
esac
`;

const placeholder = /(["']?)\{?\{tests\}\}?\1/g;

export function takesTests(command: string): boolean {
  return command.search(placeholder) >= 0;
}

/** The user's test command as a grader. Each test file reaches it as one word, whatever its name. */
export function graderCommand(command: string): string {
  const filled = command.trim().replace(placeholder, '"$@"');
  const enclosed = /[#\n]/.test(filled) ? `\n${filled}\n` : ` ${filled} `;
  return `. ./${own}/before.sh\n(${enclosed}) > ${own}/output 2>&1\nsh ${own}/after.sh $?`;
}

/** How many tests the grader saw pass, from its error text. */
export function passedIn(stderr: string): number {
  return Number(/tests passed: (\d+); needed/.exec(stderr)?.[1] ?? 0);
}

/** How many files the grader saw pass with no test run, from its error text. */
export function emptyFilesIn(stderr: string): number {
  return Number(/no test run: (\d+); allowed/.exec(stderr)?.[1] ?? 0);
}

const lines = (paths: readonly string[]): string => paths.map((path) => `${path}\n`).join("");

export interface TestRun {
  tests: readonly string[];
  /** The fewest tests that must pass. */
  needed: number;
  /** The most files that may pass with no test run, as a helper or a script of bare assertions does. */
  emptyFiles?: number;
}

/** The grader's own files, by path. */
export function graderFiles(
  restored: readonly string[],
  deleted: readonly string[],
  run: TestRun,
): Record<string, string> {
  return {
    [`${own}/before.sh`]: before,
    [`${own}/after.sh`]: after,
    [`${own}/restored`]: lines(restored.map((path) => `./${path}`)),
    [`${own}/deleted-tests`]: lines(deleted),
    // A name that starts with a hyphen would be read as an option.
    [`${own}/tests`]: lines(run.tests.map((path) => path.replace(/^-/, "./-"))),
    [`${own}/needed`]: `${run.needed} ${run.emptyFiles ?? "any"}\n`,
  };
}

/** A solution's files can only add and replace, so it has a list of what to delete, and a command that does so. */
export function solutionFiles(deleted: readonly string[]): Record<string, string> {
  return { [`${own}/deleted`]: lines(deleted) };
}

export const solutionCommand = `while IFS= read -r path; do [ -d "$path" ] || rm -f "./$path"; done < ${own}/deleted`;
