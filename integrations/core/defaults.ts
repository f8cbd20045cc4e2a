import { lstatSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";

import type { Host } from "./host.ts";
import { linkedCode } from "./links.ts";
import { entries, type Setting } from "./settings.ts";
import { stateFolder, xdgFolder } from "./state.ts";
import { literal } from "./text.ts";

const HOMES = process.platform === "win32" ? ["~"] : ["~", "/home", "/Users", "/root"];
const GIT_CONFIG = ["config", "ignore", "attributes"];
const SECRETS = [".env", ".env.*", "*.pem", "*.key"];

/** These matter when the project is the home folder itself, or after a wide grant. */
const KEY_FOLDERS = ["~/.ssh", "~/.gnupg", "~/.aws"];
const STARTUP_FILES = [
  ...["~/.profile", "~/.bashrc", "~/.bash_profile", "~/.bash_login"],
  ...["~/.zshenv", "~/.zprofile", "~/.zshrc", "~/.config/fish"],
];

/** Both agents' names, or each could plant a plugin for the other. */
const AGENT_FILES = [".pi", ".opencode", "opencode.json", "opencode.jsonc"];
const RUNS_CODE = [...AGENT_FILES, ".git/hooks", ".git/config", ".husky"];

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

/** Packages ship such files as test data, and an install would ask about each. */
const PACKAGED = `node_modules/**/{${[...SECRETS, ".husky"].join(",")}}`;
const HARMLESS = [".env.example", ".env.sample", ".env.template", "cacert.pem", PACKAGED];

function anywhere(name: string): string {
  return `**/${name}`;
}

function gitConfigFiles(): string[] {
  const folder = join(xdgFolder("XDG_CONFIG_HOME", ".config"), "git");
  return [join(homedir(), ".gitconfig"), ...GIT_CONFIG.map((name) => join(folder, name))];
}

export function defaults(host: Host): Setting[] {
  const readable = [...gitConfigFiles(), ...host.readable].map(literal);
  const sensitive = [...SECRETS, ...RUNS_CODE];
  const records = `${NESTED_GIT}/{${GIT_RECORDS.join(",")}}`;
  return [
    { key: "enabled", value: true },
    ...entries("filesystem.denyRead", [...HOMES, ...KEY_FOLDERS]),
    ...entries("filesystem.allowRead", [".", ...readable]),
    ...entries("filesystem.allowWrite", ["."]),
    ...entries("filesystem.denyWrite", [...sensitive.map(anywhere), ...KEY_FOLDERS]),
    ...entries("filesystem.denyWrite", [NESTED_GIT, ...STARTUP_FILES]),
    ...entries("filesystem.denyWriteExcept", [...HARMLESS.map(anywhere), records]),
    ...entries("environment.deny", ["*_API_KEY", "*_TOKEN", "*SECRET*", "*_PASSWORD"]),
  ];
}

/** The hosts and git look for their files in every folder above the project as well. */
function foldersFrom(folder: string): string[] {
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

function projectFiles(project: string): string[] {
  const names = [...RUNS_CODE, "tui.json", "tui.jsonc"];
  const files = foldersFrom(project).flatMap((folder) => names.map((name) => join(folder, name)));
  return [...files, ...repositoryFiles(project)];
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
    ...projectFiles(host.project),
    ...host.untouchable,
  ];
  const untouchable = [
    ...[host.globalConfig, host.projectConfig, stateFolder(), ...programFiles(binary)],
    join(xdgFolder("XDG_CACHE_HOME", ".cache"), "opencode"),
    ...gitConfigFiles(),
    ...loaded,
    ...[...new Set(loaded)].flatMap(linkedCode),
    ...host.secrets,
  ];
  // An exception covers all that lies beneath it, and a command can make a folder of that name.
  const smuggled = HARMLESS.map((name) => `**/${name}/**/{.git,${AGENT_FILES.join(",")}}`);
  return [
    ...entries("filesystem.denyWriteAlways", [...untouchable.map(literal), ...smuggled]),
    ...entries("filesystem.denyReadAlways", [stateFolder(), ...host.secrets].map(literal)),
  ];
}
