import assert from "node:assert/strict";
import { test } from "node:test";
import { format, total } from "./cart.mjs";

test("total", () => assert.equal(total([{ name: "tea", cents: 250, count: 2 }]), 500));
test("format", () => assert.equal(format(1205), "$12.05"));
