import { type Admitted, either, fields, flag, list, map, text } from "../../input/schema.ts";

const drafting = fields(
  {
    template: text("A protocol that runs your system, relative to the lab. A draft is this, with one arm."),
    removal_template: text("The protocol for a draft that only takes something away. Default: `template`."),
    may_change: map(
      either(
        text("What this part is for, or a list of the values that it may have."),
        list(text(), undefined, { minItems: 1 }),
      ),
      "The parts of the baseline that a draft may change: `prompt`, `system`, `model`, `model.ROLE`, `env.NAME` or `files.PATH`.",
      {
        minProperties: 1,
        propertyNames: {
          pattern: "^(prompt|system|model(\\.[\\w.-]+)?|env\\.[A-Za-z_]\\w*|files\\.[^*?]+)$",
          description: "Name `prompt`, `system`, `model`, `model.ROLE`, `env.NAME` or `files.PATH`, with no pattern.",
        },
      },
    ),
    product: text("What the product does already, so that it is not proposed again."),
    hold: flag("Hold each draft until a person registers it. Default: false."),
  },
  ["template", "may_change"],
  "How ideas become studies.",
);

export type Drafting = Admitted<typeof drafting>;

export const draftingKeys = { drafting };
