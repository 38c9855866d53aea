id: harmful
baseline: { run: "read n; [ $V = old ] && echo yes || echo no", env: { V: old } }
arms: { new: { env: { V: new } } }
outcomes: { ok: { when: { output: { equals: "yes" } } } }
stages: [{ cases: few.csv }]
