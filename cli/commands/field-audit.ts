import { Archive } from "../../archive/ideas/archive.ts";
import { counted } from "../../common/text.ts";
import { audit } from "../../field/audit/audit.ts";
import { FeatureStatuses } from "../../field/audit/statuses.ts";
import { featureKey } from "../../field/catalogue.ts";
import { findLab } from "../../lab/lab.ts";
import { readSettings } from "../../lab/settings/settings.ts";
import { auditText, reasonText } from "../../reports/field/audit.ts";
import type { Common } from "../command.ts";
import { columns, type Result } from "../output.ts";

export function run(options: Common, paths: string[]): Result {
  const lab = findLab(options.lab);
  const found = audit(lab, readSettings(lab), paths);
  const statuses = new FeatureStatuses(lab);
  statuses.record(found.features);
  const archive = new Archive(lab);
  const ideas = new Map([...archive.ideas.values()].map(({ key, id }) => [key, id]));
  const added: string[] = [];
  const features = found.features.map((each) => {
    const { feature, verdict } = each;
    const status = statuses.of(feature)?.standing ?? "active";
    const key = `audit:${featureKey(feature)}`;
    if (status === "active" && ["harmful", "suspect", "useless"].includes(verdict) && !ideas.has(key)) {
      const { idea, isNew } = archive.add({
        key,
        title: `Remove ${feature}`,
        change: `Remove the feature "${feature}".`,
        prediction: `Removing it does no harm. An audit of production found it ${verdict}: ${reasonText(each, found)}.`,
        mode: null,
        removal: true,
        source: "field",
      });
      ideas.set(key, idea.id);
      if (isNew) added.push(idea.id);
    }
    return { ...each, standing: status, idea: ideas.get(key) ?? null };
  });
  const json = { ...found, features, new_ideas: added };
  const news = added.length > 0 ? `\nAdded ${counted(added.length, "removal idea")}; see \`lab ideas\`.` : "";
  return { json, text: auditText(json, columns) + news };
}
