/** What a fixture has in place of a value that must not be stored, or that differs from one machine to the next. */
export const marks = {
  secret: "{{lab-secret}}",
  /** The value of a variable that the user did not name. */
  unnamed: "{{lab-unnamed}}",
  project: "{{lab-project}}",
  home: "{{lab-home}}",
  gateway: "{{lab-gateway}}",
} as const;

/** Whether part of a text was left out of a fixture, so that it can be neither compared nor copied into a trial. */
export function isWithheld(text: string | null | undefined): boolean {
  return [marks.secret, marks.unnamed].some((mark) => text?.includes(mark));
}
