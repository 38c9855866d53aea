import { defineConfig } from "vitest/config";

// An emulated engine and a model on the CPU each want the whole machine, so their tests run last, one file at a time.
const heavy = ["test/sandboxes/docker/{engine,studies}.test.ts", "test/**/*real*.test.ts"];
// Tests start real processes, and a loaded machine must not fail them.
const common = { testTimeout: 120_000, hookTimeout: 120_000, isolate: false };

export default defineConfig({
  test: {
    projects: [
      { test: { ...common, name: "quick", include: ["test/**/*.test.ts"], exclude: heavy, maxWorkers: "150%" } },
      { test: { ...common, name: "heavy", include: heavy, maxWorkers: 1, sequence: { groupOrder: 1 } } },
    ],
  },
});
