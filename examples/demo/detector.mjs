// A made-up memory detector: it reads one turn of a conversation and says whether to save a standing rule.
import { readFileSync } from "node:fs";

const turn = readFileSync(0, "utf8");
const text = process.env.WINDOW === "whole-turn" ? turn : turn.slice(turn.lastIndexOf("Agent:"));
const soundsLikeRule = /\b(from now on|always|never(?! mind)|in future|every time|going forward)\b/i.test(text);
console.log(soundsLikeRule ? "save" : "skip");
