/** What depends on the host and its folders. The rest is in profiles/extension.yaml. */
import { existsSync, lstatSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";

import type { Host } from "./host.ts";
import { linkedCode } from "./links.ts";
import { entries, type Setting } from "./settings.ts";
import { stateFolder, xdgFolder } from "./state.ts";
import { literal } from "./text.ts";

const GIT_CONFIG = ["config", "ignore", "attributes"];

/** Both agents' names, or each could plant a plugin for the other. */
const AGENT_FILES = [".pi", ".opencode", "opencode.json", "opencode.jsonc"];
const TUI_FILES = ["tui.json", "tui.jsonc"];

/** Elsewhere the binary guards only the repositories that it finds at launch. */
const GUARDS_ALL_OF_GIT = process.platform === "linux";

/**
 * `git status` enters each repository beneath the project, and obeys its configuration. A .git can
 * be a file or a link that names any folder, so all of one is guarded but what daily work changes.
 */
const NESTED_GIT = "*/**/.git";
const GIT_RECORDS = [
  ...["objects", "refs", "logs", "reftable", "rebase-*", "sequencer", "rr-cache", "lfs"],
  ...["index*", "next-index-*", "packed-refs*", "shallow*", "gc.*"],
  ...["HEAD*", "*_HEAD*", "*MSG", "MERGE_*", "AUTO_MERGE*"],
];

function gitConfigFiles(): string[] {
  const folder = join(xdgFolder("XDG_CONFIG_HOME", ".config"), "git");
  return [join(homedir(), ".gitconfig"), ...GIT_CONFIG.map((name) => join(folder, name))];
}

function nestedRepositories(): Setting[] {
  return [
    ...entries("filesystem.denyWrite", [NESTED_GIT]),
    ...entries("filesystem.denyWriteExcept", [`${NESTED_GIT}/{${GIT_RECORDS.join(",")}}`]),
  ];
}

/** Git reads its whole work tree from any subfolder. One that holds home would unhide that. */
function workTree(project: string): string[] {
  const top = foldersFrom(project).find((folder) => existsSync(join(folder, ".git")));
  const home = existsSync(homedir()) ? realpathSync(homedir()) : homedir();
  return top && top !== project && !foldersFrom(home).includes(top) ? [top] : [];
}

export function defaults(host: Host): Setting[] {
  return [
    { key: "enabled", value: true },
    { key: "extends", value: "extension" },
    ...entries("filesystem.allowRead", [...workTree(host.project), ...host.readable].map(literal)),
    ...(GUARDS_ALL_OF_GIT ? [] : nestedRepositories()),
  ];
}

/** The hosts and git look for their files in every folder above the project as well. */
export function foldersFrom(folder: string): string[] {
  const parent = dirname(folder);
  return parent === folder ? [folder] : [folder, ...foldersFrom(parent)];
}

/** What would make a repository of a project that is none, or take over one that is bare. */
function repositoryFiles(project: string): string[] {
  const has = (name: string) => lstatSync(join(project, name), { throwIfNoEntry: false });
  if (has(".git")) return [];
  const bare = has("HEAD") ? ["config", "config.worktree", "commondir", "hooks"] : ["HEAD"];
  return [".git", ...bare].map((name) => join(project, name));
}

function inEachFolder(project: string, names: string[]): string[] {
  return foldersFrom(project).flatMap((folder) => names.map((name) => join(folder, name)));
}

function unguardedGitFiles(project: string): string[] {
  if (GUARDS_ALL_OF_GIT) return [];
  return [...inEachFolder(project, [".git/hooks", ".git/config"]), ...repositoryFiles(project)];
}

/** The binary is found through the real place of its package's manifest. */
function programFiles(binary: string): string[] {
  const whole = process.env.LANDSTRIP_BINARY ? [] : [dirname(dirname(binary))];
  return [...whole, binary, process.execPath];
}

/** What no configuration and no answer opens: the ways to change the sandbox, or run outside it. */
export function protections(host: Host, binary: string): Setting[] {
  const loaded = [
    ...[".pi", ".pi/agent", ".opencode"].map((name) => join(homedir(), name)),
    join(xdgFolder("XDG_CONFIG_HOME", ".config"), "opencode"),
    ...inEachFolder(host.project, [...AGENT_FILES, ...TUI_FILES]),
    ...host.untouchable,
  ];
  const hooks = inEachFolder(host.project, [".git/hooks", ".husky"]);
  const untouchable = [
    ...[host.globalConfig, host.projectConfig, stateFolder(), ...programFiles(binary)],
    join(xdgFolder("XDG_CACHE_HOME", ".cache"), "opencode"),
    ...gitConfigFiles(),
    ...loaded,
    ...unguardedGitFiles(host.project),
    ...[...new Set([...loaded, ...hooks])].flatMap(linkedCode),
    ...host.secrets,
  ];
  return [
    ...entries("filesystem.denyWriteAlways", untouchable.map(literal)),
    ...entries("filesystem.denyReadAlways", [stateFolder(), ...host.secrets].map(literal)),
  ];
}
