import { createHash } from "node:crypto";
import { basename, join } from "node:path";
import { InputError } from "../../common/errors.ts";
import { shellWord } from "../../common/text.ts";
import type { Lab } from "../../lab/lab.ts";

export type Timer = "systemd" | "launchd" | "cron";

interface Service {
  lab: Lab;
  /** The words that start lab. */
  program: string[];
  options: string[];
  /** A trial runs the programs on this PATH, and a stage pauses if they change. */
  path: string;
}

/** The text that has this timer run a lab's ticks, and what to do with it. It never holds a key. */
export function unitFor(timer: Timer, service: Service): { text: string; advice: string } {
  const { lab, program, path } = service;
  if ([lab, path, ...program].some((text) => /\p{Cc}/u.test(text))) {
    const message = "The lab's path or PATH has a control character, which a timer's file can't hold.";
    throw new InputError({ code: "bad-name", message, hint: "Rename that folder." });
  }
  const name = `lab-${basename(lab).replace(/[^\w-]/g, "_")}-${createHash("sha256").update(lab).digest("hex").slice(0, 6)}`;
  return { systemd, launchd, cron }[timer](service, name);
}

const quoted = (word: string): string => (/^[\w/.:=@+-]+$/.test(word) ? word : shellWord(word));

/** A shell line that reads the keys from the user's own file, if there is one, and then becomes lab. */
function shellLine({ lab, program, options, path }: Service, command: string): string {
  const words = [...program, command, "--lab", lab, ...options].map(quoted).join(" ");
  return `set -a; PATH=${quoted(path)}; [ ! -f ${keysFile} ] || . ${keysFile}; exec ${words}`;
}

const keysFile = "~/.config/lab/env";
const keys = `Put the lab's keys and secrets in ${keysFile}, a NAME=value on each line.`;
const logOf = (lab: Lab): string => join(lab, "timer.log");

function systemd({ lab, program, options, path }: Service, name: string): ReturnType<typeof unitFor> {
  const word = (text: string): string => JSON.stringify(text).replaceAll("%", "%%");
  const command = [...program, "daemon", "--lab", lab, ...options].map((text) => word(text).replaceAll("$", "$$$$"));
  const text = `[Unit]
Description=${name}

[Service]
ExecStart=${command.join(" ")}
Environment=${word(`PATH=${path}`)}
EnvironmentFile=-${keysFile.replace("~", "%h")}
# The daemon stops its own trials, which would otherwise look like crashes.
KillMode=mixed
Restart=always
RestartSec=60

[Install]
WantedBy=default.target
`;
  const advice = `Save this as ~/.config/systemd/user/${name}.service, then run \`systemctl --user enable --now ${name}\` and \`loginctl enable-linger\`. ${keys}`;
  return { text, advice };
}

function launchd(service: Service, name: string): ReturnType<typeof unitFor> {
  const string = (text: string): string =>
    `<string>${text.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`)}</string>`;
  const text = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key>${string(name)}
  <key>ProgramArguments</key>
  <array>${["/bin/sh", "-c", shellLine(service, "daemon")].map(string).join("")}</array>
  <key>KeepAlive</key><true/>
  <key>StandardOutPath</key>${string(logOf(service.lab))}
  <key>StandardErrorPath</key>${string(logOf(service.lab))}
</dict>
</plist>
`;
  const file = `~/Library/LaunchAgents/${name}.plist`;
  return { text, advice: `Save this as ${file}, then run \`launchctl bootstrap gui/$UID ${file}\`. ${keys}` };
}

/** Debian's cron refuses a longer command. */
const longestCronCommand = 998;

function cron(service: Service): ReturnType<typeof unitFor> {
  // In a crontab, % ends the command.
  const command = `${shellLine(service, "tick")} >>${quoted(logOf(service.lab))} 2>&1`.replaceAll("%", "\\%");
  if (command.length > longestCronCommand) {
    const message = `The line would have ${command.length} characters, and cron takes ${longestCronCommand}.`;
    throw new InputError({ code: "too-large", message, hint: "Run this with a shorter PATH." });
  }
  return { text: `*/30 * * * * ${command}\n`, advice: `Add this line with \`crontab -e\`. ${keys}` };
}
