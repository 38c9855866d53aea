import { Box, render, Static, Text } from "ink";
import type { ReactElement } from "react";
import { printable } from "../../common/text.ts";
import { progressWords, type View } from "./plain.ts";

const barWidth = 20;
const frameMilliseconds = 100;

interface Frame {
  said: { id: number; line: string }[];
  bar?: { share: number; words: string };
}

function ProgressView({ said, bar }: Frame): ReactElement {
  const filled = Math.floor(barWidth * Math.min(1, bar?.share ?? 0));
  return (
    <>
      <Static items={said}>{({ id, line }) => <Text key={id}>{line}</Text>}</Static>
      {bar && (
        <Box gap={1}>
          <Box flexShrink={0}>
            <Text color="cyan">{"█".repeat(filled)}</Text>
            <Text dimColor>{"░".repeat(barWidth - filled)}</Text>
          </Box>
          <Text>{bar.words}</Text>
        </Box>
      )}
    </>
  );
}

/** A bar beneath the lines said so far. It is drawn on a timer, so fast trials don't wait for the terminal. */
export function liveView(): View {
  const words = progressWords();
  let frame: Frame = { said: [] };
  const screen = render(<ProgressView {...frame} />, {
    stdout: process.stderr,
    patchConsole: false,
    exitOnCtrlC: false,
  });
  let drawn = frame;
  const draw = (): void => {
    if (drawn !== frame) screen.rerender(<ProgressView {...frame} />);
    drawn = frame;
  };
  const timer = setInterval(draw, frameMilliseconds);
  return {
    say(line) {
      frame = { ...frame, said: [...frame.said, { id: frame.said.length, line: printable(line) }] };
    },
    progress(progress) {
      frame = { ...frame, bar: { share: progress.done / progress.planned, words: words(progress) } };
    },
    close() {
      clearInterval(timer);
      frame = { said: frame.said };
      draw();
      screen.unmount();
    },
  };
}
