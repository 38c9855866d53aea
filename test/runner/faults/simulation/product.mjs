import { cpSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

/** A copy of the built product in a folder of its own, with these modules replaced. `product` imports from it. */
export function copyProduct(standIns) {
  const checkout = fileURLToPath(new URL("../../../..", import.meta.url));
  const folder = mkdtempSync(join(tmpdir(), "lab-simulation-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  cpSync(join(checkout, "dist"), join(folder, "dist"), { recursive: true, filter: (path) => !path.endsWith(".d.ts") });
  cpSync(join(checkout, "package.json"), join(folder, "package.json"));
  symlinkSync(join(checkout, "node_modules"), join(folder, "node_modules"));
  for (const [path, source] of Object.entries(standIns)) writeFileSync(join(folder, "dist", path), source);
  return {
    folder,
    // Under a real file, so that a call which the simulated disk lacks fails.
    lab: join(folder, "package.json", "lab"),
    product: (path) => import(pathToFileURL(join(folder, "dist", `${path}.js`))),
  };
}
