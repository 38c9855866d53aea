# A lab whose telemetry is generated: `node generate.mjs > telemetry.csv`. See docs/field.md.
require: []
telemetry: { files: telemetry.csv }
audit: { outcome: resolved, better: higher }
