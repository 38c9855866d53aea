import { blames, type FaultCode } from "../../trials/fault.ts";
import { imbalanceOf, type PassGuard } from "./guard.ts";

/** A sandbox or a `setup` fails before the subject has done anything. Any other fault may hide a bad result. */
const mayHideResult = (code: FaultCode): boolean => blames[code] !== "sandbox" && code !== "setup-failed";

/**
 * A fault is run again, so an arm that causes its own faults gets more draws. The pass must therefore hold with the
 * arm's surplus of faults as crashes. Waiting for that surplus to be significant would not do: four hidden failures
 * are within chance, and are a whole margin of 40 cases.
 */
export const oneSidedFaults: PassGuard = ({ pairs, survivesCrashes }) => {
  const any = imbalanceOf(pairs, "arm", ({ redrawn }) => redrawn);
  const { excess } = imbalanceOf(pairs, "arm", ({ redrawn }) => redrawn?.some(mayHideResult));
  return survivesCrashes("arm", any.isSignificant ? any.alone : excess) ? undefined : "one-sided-faults";
};
