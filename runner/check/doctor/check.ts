export interface DoctorCheck {
  name: string;
  /** `lacks`: only some studies need it. `fails`: results here could not be trusted, or no study could run. */
  state: "works" | "lacks" | "fails";
  detail: string;
  hint?: string;
}
