import type { Settings } from "../../lab/settings/settings.ts";
import { LeakGuard } from "../../secrets/leaks/guard.ts";

export type Mask = (text: string) => string;

/** Masks secrets. The same short texts come again and again: tools' names, and the commonest errors. */
export function masker(settings: Settings): Mask {
  const guard = new LeakGuard(settings);
  const known = new Map<string, string>();
  return (text) => {
    if (text.length > 200) return guard.mask(text);
    if (known.size > 500) known.clear();
    const masked = known.get(text) ?? guard.mask(text);
    known.set(text, masked);
    return masked;
  };
}
