/** Where a project's path entries really lead. A clone brings its own symlinks. */
import { homedir } from "node:os";
import { join, resolve } from "node:path";

import { binaryPath } from "../npm/binary.ts";
import { type BoundRule, Landstrip } from "./landstrip.ts";
import { itemOf, type Setting } from "./settings.ts";

const OPENS_A_PATH = [
  ...["filesystem.allowRead", "filesystem.allowWrite", "filesystem.denyWriteExcept"],
  "network.allowUnixSockets",
];

/** No approval holds for this. */
export const UNRESOLVED = "a place that cannot be resolved";

export function expandHome(path: string): string {
  return /^~([/\\]|$)/.test(path) ? join(homedir(), path.slice(1)) : path;
}

function boundRules(project: string, paths: unknown[]): BoundRule[] {
  try {
    return new Landstrip(binaryPath(), project).locate(paths);
  } catch {
    // Loading the rules reports a missing binary or a bad entry, with its file and line.
    return [];
  }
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
  const opens = ({ key }: Setting) => OPENS_A_PATH.includes(key);
  const paths = settings.filter(opens).map(itemOf);
  const rules = paths.length ? boundRules(project, paths) : [];
  return settings.map((setting) => (opens(setting) ? located(setting, project, rules) : setting));
}
