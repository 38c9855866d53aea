/** The variables that start the built command's clock at this time. It runs on from there. */
export function at(time) {
  const shift = `const Real = Date, shift = ${new Date(time).getTime()} - Real.now();
    globalThis.Date = class extends Real {
      constructor(...given) { super(...(given.length > 0 ? given : [Real.now() + shift])); }
      static now() { return Real.now() + shift; }
      static [Symbol.hasInstance](value) { return value instanceof Real; }
    };`;
  return { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(shift)}` };
}
