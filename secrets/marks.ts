/** What stands in a fixture for a thing that must not be stored, or that differs from one machine to the next. */
export const marks = {
  secret: "{{lab-secret}}",
  project: "{{lab-project}}",
  home: "{{lab-home}}",
  gateway: "{{lab-gateway}}",
} as const;
