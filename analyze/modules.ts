import { add, type Cases, type ResultArm } from "./read/run.ts";

/**
 * A test module that fails to load is reported as one error, and its tests are not reported at all. Each of its tests
 * that another arm has takes that error, in place of the module.
 */
export function spreadModuleErrors(arms: readonly ResultArm[], cases: Cases): void {
  const modules = new Set(arms.flatMap(({ brokenModules = [] }) => brokenModules.map(({ number }) => number)));
  for (const arm of arms) {
    const broken = new Map(arm.brokenModules?.map((module) => [module.name, module]));
    if (broken.size === 0) continue;
    for (const [number, id] of cases.ids.entries()) {
      if (arm.trials[number] || modules.has(number)) continue;
      const module = Array.from(id.matchAll(/::|\./g), ({ index }) => broken.get(id.slice(0, index))).find(Boolean);
      if (!module) continue;
      const unknown = { value: undefined, repeat: undefined, content: undefined, line: undefined, earlier: undefined };
      add(arm, number, { ...unknown, mark: "error", reason: module.reason });
      arm.trials[module.number] = undefined;
    }
  }
}
