/** Where a project's path entries really lead. A clone brings its own symlinks. */
import { createHash } from "node:crypto";
import { homedir } from "node:os";
import { join, resolve } from "node:path";

import { binaryPath } from "../npm/binary.ts";
import { type BoundRule, Landstrip, type Resolved } from "./landstrip.ts";
import { itemOf, opensAPath, type Policy, policyOf, type Setting } from "./settings.ts";

const PARAMETER = /^\$\{(?!start)/;

/** No approval holds for this. */
export const UNRESOLVED = "a place that cannot be resolved";

export function expandHome(path: string): string {
  return /^~([/\\]|$)/.test(path) ? join(homedir(), path.slice(1)) : path;
}

function resolved(project: string, policy: Policy): Resolved | undefined {
  try {
    return new Landstrip(binaryPath(), project).resolve(policy);
  } catch {
    // Loading the rules reports a missing binary or a bad entry, with its file and line.
    return undefined;
  }
}

/** An extended file is approved for what it says now, with all that it extends in turn. */
function fingerprinted(setting: Setting, project: string): Setting {
  const policy = resolved(project, policyOf([setting]));
  if (!policy) return { ...setting, leadsTo: UNRESOLVED };
  // What a parameter such as ${path} stands for is the user's own affair, and changes.
  const rules = policy.rules
    .filter(({ role }) => role === "policy")
    .map(({ key, entry, path }) => JSON.stringify([key, entry, PARAMETER.test(entry) || path]));
  const meaning = JSON.stringify([[...new Set(rules)], policy.settings]);
  const digest = createHash("sha256").update(meaning).digest("base64url");
  return { ...setting, leadsTo: `a policy with the fingerprint ${digest}` };
}

function located(setting: Setting, project: string, rules: BoundRule[]): Setting {
  const places = rules
    .filter(({ entry }) => entry === setting.value)
    .map(({ path, pattern }) => resolve(path, pattern ?? "."));
  if (!places.length) return { ...setting, leadsTo: UNRESOLVED };
  const spelled = resolve(project, expandHome(String(setting.value)));
  const others = [...new Set(places)].filter((place) => place !== spelled);
  return others.length ? { ...setting, leadsTo: others.join(", ") } : setting;
}

/** Adds `leadsTo` to each setting that opens some other place than the one it spells. */
export function withPlaces(settings: Setting[], project: string): Setting[] {
  const allowRead = settings.filter(opensAPath).map(itemOf);
  // In a policy that lets nothing be written, every symlink is followed.
  const policy = allowRead.length ? resolved(project, { filesystem: { allowRead } }) : undefined;
  return settings.map((setting) => {
    if (setting.base) return fingerprinted(setting, project);
    return opensAPath(setting) ? located(setting, project, policy?.rules ?? []) : setting;
  });
}
