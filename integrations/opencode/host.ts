import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { isDeepStrictEqual } from "node:util";

import type { Config, PluginOptions } from "@opencode-ai/plugin";

import type { Host } from "../core/host.ts";
import { xdgFolder } from "../core/state.ts";
import { tuiPlugins } from "./tui-plugins.ts";

type Entry = NonNullable<Config["plugin"]>[number];

/** OpenCode's merged configuration, with the members that its published type leaves out. */
export type MergedConfig = Config & {
  shell?: string;
  plugin_origins?: { spec: Entry; source: string }[];
};

export function folders() {
  return {
    config: join(xdgFolder("XDG_CONFIG_HOME", ".config"), "opencode"),
    cache: join(xdgFolder("XDG_CACHE_HOME", ".cache"), "opencode"),
    data: join(xdgFolder("XDG_DATA_HOME", ".local/share"), "opencode"),
    state: join(xdgFolder("XDG_STATE_HOME", ".local/state"), "opencode"),
  };
}

function chosenConfigs(): string[] {
  const { OPENCODE_CONFIG, OPENCODE_CONFIG_DIR, OPENCODE_TUI_CONFIG } = process.env;
  const paths = [OPENCODE_CONFIG, OPENCODE_CONFIG_DIR, OPENCODE_TUI_CONFIG];
  return paths.flatMap((path) => (path ? [resolve(path)] : []));
}

/** A project's opencode.json can give options too, and those are a stranger's until approved. */
function givenByUser(options: PluginOptions, config: MergedConfig): boolean {
  const own = [folders().config, ...chosenConfigs(), "OPENCODE_CONFIG_CONTENT"];
  return (config.plugin_origins ?? []).some(({ spec, source }) => {
    const same = Array.isArray(spec) && isDeepStrictEqual(spec[1], options);
    return same && (own.includes(source) || own.includes(dirname(source)));
  });
}

function localPlugins(config: MergedConfig): string[] {
  return (config.plugin ?? [])
    .map((entry) => (Array.isArray(entry) ? entry[0] : entry))
    .map((spec) => (spec.startsWith("file://") ? fileURLToPath(spec) : spec))
    .filter((spec) => isAbsolute(spec));
}

export function describeHost(
  directory: string,
  options: PluginOptions | undefined,
  config: MergedConfig,
): Host {
  const project = realpathSync(directory);
  const { config: global, cache, data, state } = folders();
  const ownFolder = dirname(fileURLToPath(import.meta.url));
  const plugins = [...localPlugins(config), ...tuiPlugins(project, [global, ...chosenConfigs()])];
  return {
    project,
    globalConfig: join(global, "sandbox.json"),
    projectConfig: join(project, ".opencode", "sandbox.json"),
    untouchable: [ownFolder, state, ...chosenConfigs(), ...plugins],
    secrets: ["auth.json", "mcp-auth.json"].map((name) => join(data, name)),
    readable: [
      ...[join(cache, "bin"), join(data, "tool-output")],
      ...[join(global, "skill"), join(global, "skills")],
      ...[".agents", ".claude"].map((name) => join(homedir(), name, "skills")),
    ],
    sessionEnd: "until OpenCode exits",
    ...(options && { options: { document: options, trusted: givenByUser(options, config) } }),
  };
}
