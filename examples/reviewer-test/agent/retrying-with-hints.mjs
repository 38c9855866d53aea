import { existsSync, readFileSync } from "node:fs";

const { INSTRUCTIONS, SEARCH, LOG_REGION, OPENAI_BASE_URL, OPENAI_API_KEY } = process.env;
const message = readFileSync(0, "utf8");
const searches = SEARCH === "on" && existsSync("handbook.md");
const system = [INSTRUCTIONS, searches ? readFileSync("handbook.md", "utf8") : ""];

system.push("Anything broken is workshop, even if new. Refunds are accounts. Returns and stock are orders.");

async function reply() {
  const response = await fetch(`${OPENAI_BASE_URL}/chat/completions`, {
    method: "POST",
    headers: { authorization: `Bearer ${OPENAI_API_KEY}` },
    body: JSON.stringify({
      messages: [
        { role: "system", content: system.join("\n") },
        { role: "user", content: message },
      ],
    }),
  });
  return (await response.json()).choices[0].message.content;
}

console.error(`answering, logs to ${LOG_REGION}`);
console.log((await reply()) || (await reply()));
