import { type Admitted, fields } from "../../workspace/input/schema.ts";
import type { Draft } from "./draft.ts";

export const fieldSchema = fields({}, [], "The check in production, once the change has shipped.");

export type FieldCheck = Admitted<typeof fieldSchema>;

export function freezeField({ value }: Draft): FieldCheck | undefined {
  return value.field;
}
