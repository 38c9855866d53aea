id: handed
baseline: { run: "read n; [ $V != old ] && [ $((n % 2)) = 0 ] && echo yes || echo no", env: { V: old } }
arms: { new: { env: { V: new } } }
outcomes: { ok: { when: { output: { equals: "yes" } } } }
stages: [{ cases: cases.csv, cluster: repo }]
