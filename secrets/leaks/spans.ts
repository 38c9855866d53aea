/** A part of a text, from `start` up to `end`. */
export interface Span {
  start: number;
  end: number;
}

/** In order, with those that overlap joined into the first of them. */
export function joined<S extends Span>(spans: readonly S[]): S[] {
  const result: S[] = [];
  for (const span of spans.toSorted((a, b) => a.start - b.start || b.end - a.end)) {
    const last = result.at(-1);
    if (last && span.start < last.end) last.end = Math.max(last.end, span.end);
    else result.push({ ...span });
  }
  return result;
}

export function replaced<S extends Span>(text: string, spans: readonly S[], by: (span: S) => string): string {
  let [result, done] = ["", 0];
  for (const span of joined(spans)) {
    result += text.slice(done, span.start) + by(span);
    done = span.end;
  }
  return result + text.slice(done);
}

export function spansOf(text: string, pattern: RegExp): Span[] {
  return Array.from(text.matchAll(pattern), ({ 0: found, index }) => ({ start: index, end: index + found.length }));
}
