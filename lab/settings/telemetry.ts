import { choice, either, fields, list, map, number, text } from "../../input/schema.ts";

const columns = fields(
  {
    conversation: text("What the rows of one conversation share."),
    time: text("When the row, or its conversation, happened."),
    mode: text("`interactive` or `headless`."),
    category: text("The kind of work."),
    source: text("The user, team or agent that the conversation came from."),
    model: text("The model that answered."),
    grader: text("The grader, or its version."),
    feature: text("The features that fired: one, or a list."),
    followed: text("Whether the row's features were followed, or a list of those that were."),
    trouble: text("Whether the conversation was already going badly."),
    text: text("The text that keywords are matched against."),
  },
  [],
  "Your names for the columns that lab looks for, such as { conversation: run_key }.",
);

export const telemetryKeys = {
  telemetry: fields(
    {
      files: either(text("Tables, or folders of them, relative to the lab."), list(text(), undefined, { minItems: 1 })),
      columns,
      zone: text("The zone of times that state none, such as UTC or Europe/Paris."),
      dates: choice(["day-first", "month-first"], "How to read 03/04/2027."),
      combine: map(
        choice(["any", "all", "last", "sum", "mean"], "How a conversation's rows make one value."),
        "For each measure that differs between the rows of a conversation, such as { cost: sum }.",
      ),
    },
    [],
    "Production's telemetry, such as { files: telemetry.csv }.",
  ),
  audit: fields(
    {
      from: choice(["telemetry", "transcripts"], "Default: telemetry, unless the lab has only transcripts."),
      outcome: text("The measure that features should improve. Without it, no lift is given."),
      better: choice(["higher", "lower"], "Which way the outcome should move."),
      min_lift: number("The least lift that is worth a feature. Default: 0.05, for a rate.", { exclusiveMinimum: 0 }),
      features: text("A table of the shipped features, relative to the lab."),
    },
    [],
    "What `lab field audit` measures features by, such as { outcome: resolved, better: higher }.",
  ),
};
