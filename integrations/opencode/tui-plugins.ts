/** The server entry is not told of plugins that only tui.json lists, yet OpenCode runs them too. */
import { readFileSync, statSync } from "node:fs";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

import { parse } from "jsonc-parser";

import { isRecord } from "../core/settings.ts";

function withAncestors(folder: string): string[] {
  const parent = dirname(folder);
  return parent === folder ? [folder] : [folder, ...withAncestors(parent)];
}

/** What OpenCode cannot read either gives it no plugin. */
function entriesOf(file: string): unknown[] {
  try {
    const document: unknown = statSync(file).isFile() && parse(readFileSync(file, "utf8"));
    return isRecord(document) && Array.isArray(document.plugin) ? document.plugin : [];
  } catch {
    return [];
  }
}

function localPaths(file: string): string[] {
  return entriesOf(file)
    .map((entry): unknown => (Array.isArray(entry) ? entry[0] : entry))
    .filter((spec) => typeof spec === "string")
    .map((spec) => (spec.startsWith("file://") ? fileURLToPath(spec) : spec))
    .filter((spec) => isAbsolute(spec) || spec.startsWith("."))
    .map((spec) => resolve(dirname(file), spec));
}

/** `configs` are the user's own configuration files and folders. */
export function tuiPlugins(project: string, configs: string[]): string[] {
  const nearby = withAncestors(project).flatMap((folder) => [folder, join(folder, ".opencode")]);
  const named = [...configs, ...nearby].flatMap((folder) =>
    ["tui.json", "tui.jsonc"].map((name) => join(folder, name)),
  );
  return [...configs, ...named].flatMap(localPaths);
}
