import { setTimeout as sleep } from "node:timers/promises";
import { Box, type Instance, type Key, render, Text, useInput } from "ink";
import type { ReactElement } from "react";
import { printable } from "../../../common/text.ts";
import type { Dashboard, Frame } from "./dashboard.ts";
import type { Cell } from "./lines.ts";

const colours = { good: "green", bad: "red", open: "yellow", neutral: undefined };
const otherScreen = { enter: "\x1b[?1049h", leave: "\x1b[?1049l", clear: "\x1b[2J\x1b[H" };
const pollMilliseconds = 1000;
const cursorWidth = 2;

function CellView({ cell, isChosen }: { cell: Cell; isChosen: boolean }): ReactElement {
  const { text, width, tone = "neutral", bold, dim } = cell;
  return (
    <Box {...(width === undefined ? { flexGrow: 1, flexBasis: 0 } : { width, flexShrink: 0 })} paddingRight={1}>
      <Text wrap="truncate" color={colours[tone]} bold={bold || isChosen} dimColor={dim && !isChosen}>
        {printable(text.replace(/\r?\n|\t/g, " "))}
      </Text>
    </Box>
  );
}

function FrameView({ lines, chosen, press }: Frame & { press(input: string, key: Key): void }): ReactElement {
  useInput(press);
  const rows = lines.map((line, at) => ({ at, cells: line.map((cell, place) => ({ cell, place })) }));
  return (
    <Box flexDirection="column">
      {rows.map(({ at, cells }) => (
        <Box key={at} height={1}>
          <Box width={cursorWidth} flexShrink={0}>
            <Text color="cyan">{at === chosen ? "❯" : " "}</Text>
          </Box>
          {cells.map(({ cell, place }) => (
            <CellView key={place} cell={cell} isChosen={at === chosen} />
          ))}
        </Box>
      ))}
    </Box>
  );
}

/** Shows the dashboard until it is quit or signalled, and leaves the terminal as it was. */
export async function show(dashboard: Dashboard): Promise<void> {
  const { stdout } = process;
  const stop = new AbortController();
  let failure: unknown;
  let screen: Instance | undefined;
  const quit = (): void => stop.abort();
  const guarded = (work: () => void): void => {
    try {
      if (!stop.signal.aborted) work();
    } catch (error) {
      failure = error;
      quit();
    }
  };
  const draw = (): void => {
    // Ink clears the terminal, history and all, after a frame that fills it.
    const frame = dashboard.frame(
      Math.max(1, (stdout.columns || 80) - cursorWidth - 1),
      Math.max(1, (stdout.rows || 24) - 1),
    );
    const view = <FrameView {...frame} press={press} />;
    if (screen) screen.rerender(view);
    else screen = render(view, { patchConsole: false, exitOnCtrlC: false });
  };
  const press = (input: string, key: Key): void =>
    guarded(() => {
      // Letters that are typed fast come as one input.
      for (const letter of input.length > 1 ? input : [input]) {
        if (letter === "q" || letter === "\x03" || (key.ctrl && letter === "c")) return quit();
        dashboard.press(letter, { ...key, return: key.return || letter === "\r", tab: key.tab || letter === "\t" });
      }
      draw();
    });
  // A terminal rewraps the old frame as it pleases, so it is drawn afresh.
  const resized = (): void =>
    guarded(() => {
      screen?.unmount();
      screen = undefined;
      stdout.write(otherScreen.clear);
      draw();
    });

  const signals = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
  for (const signal of signals) process.on(signal, quit);
  stdout.on("resize", resized);
  stdout.write(otherScreen.enter + otherScreen.clear);
  try {
    draw();
    for (let took = 0; !stop.signal.aborted; ) {
      // A large study that is running is read less often, so that watching takes a twentieth of a core at most.
      await sleep(Math.max(pollMilliseconds, 20 * took), undefined, { signal: stop.signal }).catch(() => {});
      const start = process.cpuUsage();
      if (!stop.signal.aborted && (await dashboard.refresh())) guarded(draw);
      const { user, system } = process.cpuUsage(start);
      took = (user + system) / 1000;
    }
  } finally {
    screen?.unmount();
    stdout.off("resize", resized).write(otherScreen.leave);
    for (const signal of signals) process.off(signal, quit);
  }
  if (failure) throw failure;
}
