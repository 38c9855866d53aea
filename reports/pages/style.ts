/** The one style sheet, which every page carries. */
export const style = `
:root {
  --paper: #fcfcfb; --card: #fff; --well: #f3f3f0; --line: #deded8; --ink: #1c1e21; --soft: #595e66; --link: #1656b8;
  --good: #12683d; --good-wash: #e3f3e9; --bad: #ad2a21; --bad-wash: #fbe9e6; --open: #7a5200; --open-wash: #fcf1d6;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --paper: #131518; --card: #1a1d21; --well: #23272c; --line: #353a41; --ink: #e7e9ec; --soft: #a3aab4; --link: #86b7ff;
    --good: #6fd69f; --good-wash: #173023; --bad: #ff9c91; --bad-wash: #3c1f1c; --open: #ecc463; --open-wash: #352b12;
  }
}
.good { --tone: var(--good); --wash: var(--good-wash); }
.bad { --tone: var(--bad); --wash: var(--bad-wash); }
.open { --tone: var(--open); --wash: var(--open-wash); }
.neutral { --tone: var(--soft); --wash: var(--well); }

* { box-sizing: border-box; }
body {
  max-width: 58rem; margin: 0 auto; padding: 2.5rem 1.5rem 5rem; background: var(--paper); color: var(--ink);
  font: 1rem/1.55 Inter, system-ui, sans-serif; overflow-wrap: anywhere; -webkit-text-size-adjust: 100%;
}
h1 { margin: .4rem 0 1.25rem; font-size: clamp(1.45rem, 4.5vw, 2rem); line-height: 1.2; letter-spacing: -.02em; }
h2 { margin: 3rem 0 1rem; padding-top: 1.25rem; border-top: 1px solid var(--line); font-size: 1.25rem; letter-spacing: -.01em; }
h3 { margin: 1.75rem 0 .5rem; font-size: 1rem; }
h4 { margin: 0; font-size: .875rem; }
h1, h2, h3, h4, strong, th { font-weight: 600; }
p, ul { margin: .75rem 0; }
ul { padding-left: 1.2rem; }
li + li { margin-top: .35rem; }
li::marker, .note, .kicker, time { color: var(--soft); }
.note, .kicker, time { font-size: .875rem; font-weight: 400; }
time { white-space: nowrap; }
a { color: var(--link); text-underline-offset: .15em; }
:focus-visible { outline: 2px solid var(--link); outline-offset: 2px; }
pre, code { font: .8125rem/1.5 ui-monospace, "SF Mono", Consolas, "DejaVu Sans Mono", monospace; }
pre { margin: .35rem 0; padding: .6rem .75rem; border-radius: 6px; background: var(--well); white-space: pre-wrap; max-height: 30rem; overflow: auto; tab-size: 4; }
blockquote { margin: .75rem 0; padding: .05rem 1rem; border-left: 3px solid var(--open); border-radius: 0 6px 6px 0; background: var(--open-wash); }

.badge { padding: .1rem .6rem; border-radius: 1rem; background: var(--wash); color: var(--tone); font-size: .8125rem; font-weight: 600; white-space: nowrap; }
.answer { padding: .5rem 1.25rem; border: 1px solid var(--line); border-left: 4px solid var(--tone); border-radius: 8px; background: var(--card); }
.answer tbody tr:last-child td { border: 0; }
.answer + .answer { margin-top: 1rem; }
.answer > p:first-of-type { font-size: 1.2rem; line-height: 1.4; }
.answer > p:first-of-type strong { color: var(--tone); }

nav ul { display: flex; flex-wrap: wrap; gap: 0 1.1rem; margin: 1.5rem 0 0; padding: 0; list-style: none; font-size: .875rem; }
nav li + li { margin: 0; }
nav a { display: block; padding: .25rem 0; }
nav + main > :first-child h2 { margin-top: 1.25rem; }
@media (min-width: 82rem) {
  nav { position: fixed; top: 3.5rem; left: calc(50% - 40.5rem); width: 11rem; max-height: 85vh; padding: 0 4px; overflow-y: auto; }
  nav ul { display: block; }
  nav a { color: var(--soft); text-decoration: none; line-height: 1.3; padding: .35rem 0; }
  nav a:hover { color: var(--link); text-decoration: underline; }
  nav + main > :first-child h2 { margin-top: 2rem; }
}

.scroll { margin: .75rem 0; overflow-x: auto; }
table { border-collapse: collapse; font-size: .875rem; font-variant-numeric: tabular-nums; overflow-wrap: normal; }
.scroll table { width: 100%; }
th, td { padding: .4rem 1rem .4rem 0; border-bottom: 1px solid var(--line); text-align: left; vertical-align: top; }
th { color: var(--soft); font-weight: 500; white-space: nowrap; }

figure { display: grid; grid-template-columns: minmax(0, 1fr) 14.5rem; gap: .25rem 2rem; margin: 1rem 0; padding: 1rem 1.25rem; border: 1px solid var(--line); border-radius: 8px; background: var(--card); break-inside: avoid; }
figcaption { grid-column: 1 / -1; display: flex; flex-wrap: wrap; justify-content: space-between; align-items: baseline; gap: .25rem 1rem; }
figcaption .badge { white-space: normal; }
figure > .note { grid-column: 1 / -1; margin: .25rem 0 0; }
svg { display: block; width: 100%; overflow: visible; font-size: 12px; fill: var(--soft); }
.plot { padding: 0 .75rem; }
.plot line { stroke: var(--line); }
.plot .region { fill: var(--well); }
.plot .zero { stroke: var(--soft); }
.plot .threshold { stroke: var(--ink); stroke-width: 1.5; stroke-dasharray: 4 3; }
.plot .named { fill: var(--ink); }
.plot .bounds { stroke: var(--tone); stroke-width: 3; stroke-linecap: round; }
.plot .beyond { stroke: var(--tone); stroke-width: 2; stroke-dasharray: 2 4; }
.plot circle { fill: var(--tone); stroke: var(--card); stroke-width: 2; }
.plot .value { fill: var(--tone); font-size: 13px; font-weight: 600; stroke: var(--well); stroke-width: 3; stroke-linejoin: round; paint-order: stroke; }
.counts { align-self: center; width: 100%; table-layout: fixed; border-collapse: separate; border-spacing: 3px; font-size: .75rem; }
.counts th, .counts td { padding: .2rem; border: 0; text-align: center; vertical-align: middle; white-space: normal; overflow-wrap: anywhere; line-height: 1.25; }
.counts tbody td { padding: .45rem .2rem; border-radius: 6px; background: var(--wash); color: var(--tone); }
.counts b { display: block; font-size: 1.05rem; font-weight: 600; }

details { margin: .5rem 0; }
summary { padding: .35rem 0; cursor: pointer; font-size: .875rem; }
summary::marker { color: var(--soft); }
.pair { margin: 0; padding: 0 1rem; border: 1px solid var(--line); background: var(--card); }
.pair + .pair { border-top: 0; }
h3 + .pair { border-start-start-radius: 8px; border-start-end-radius: 8px; }
.pair:not(:has(+ .pair)) { border-end-start-radius: 8px; border-end-end-radius: 8px; }
.pair[open] > summary .note { display: none; }
summary .note, h3 .note, figcaption .note { margin-left: .4rem; }
.pair[open] { padding-bottom: .75rem; }
.pair > summary { overflow: hidden; white-space: nowrap; text-overflow: ellipsis; }
.sides { display: grid; grid-auto-flow: column; grid-auto-columns: minmax(0, 1fr); gap: 1rem; margin-top: .75rem; }
.diff span { background: var(--wash); color: var(--tone); }
.label { margin: .5rem 0 0; color: var(--soft); font-size: .75rem; }

.timeline, .entries { padding: 0; list-style: none; }
.timeline li { position: relative; display: grid; grid-template-columns: 10.5rem minmax(0, 1fr); align-items: baseline; margin: 0 0 0 .3rem; padding: 0 0 .8rem 1.25rem; border-left: 2px solid var(--line); }
.timeline li:last-child { border-color: transparent; }
.timeline li::before { content: ""; position: absolute; top: .45rem; left: -6px; width: 10px; height: 10px; border-radius: 50%; background: var(--tone); }
.entries > li { display: grid; grid-template-columns: 8.5rem minmax(0, 1fr); align-items: baseline; justify-items: start; margin: 0; padding: .9rem 0; }
.entries > li + li { border-top: 1px solid var(--line); }
.entries a { font-weight: 600; }
.entries p { margin: .15rem 0 0; }
.funnel { width: 100%; }
.funnel th, .funnel td { border: 0; vertical-align: middle; }
.funnel th { width: 8.5rem; }
.funnel th + td { width: 1%; text-align: right; font-weight: 600; }
.funnel rect { fill: var(--link); }

@media (max-width: 42rem) {
  body { padding: 1.25rem 1rem 3rem; }
  .answer, figure { padding-inline: .9rem; }
  figure, .timeline li, .entries > li { grid-template-columns: minmax(0, 1fr); }
  .sides { grid-auto-flow: row; }
  .scroll td { white-space: nowrap; }
}
@media print { nav { display: none; } pre { max-height: none; } }
`;
