import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";

/** Most tests run the built command, so every run of vitest builds it first. */
export function setup(project) {
  const cwd = fileURLToPath(new URL("..", import.meta.url));
  const build = () => void execFileSync("npm", ["run", "--silent", "build"], { cwd, stdio: "inherit" });
  build();
  project.onTestsRerun(build);
}
