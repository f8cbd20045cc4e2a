import { lstatSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";

import type { Host } from "./host.ts";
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
const RUNS_CODE = [
  ...[".pi", ".opencode", "opencode.json", "opencode.jsonc"],
  ...[".git/hooks", ".git/config", ".husky"],
];

function gitConfigFiles(): string[] {
  const folder = join(xdgFolder("XDG_CONFIG_HOME", ".config"), "git");
  return [join(homedir(), ".gitconfig"), ...GIT_CONFIG.map((name) => join(folder, name))];
}

export function defaults(host: Host): Setting[] {
  const readable = [...gitConfigFiles(), ...host.readable].map(literal);
  const sensitive = [...SECRETS, ...RUNS_CODE];
  // Packages ship such files as test data, and an install would ask about each.
  const packaged = `node_modules/**/{${[...SECRETS, ".husky"].join(",")}}`;
  const harmless = [".env.example", ".env.sample", ".env.template", "cacert.pem", packaged];
  const anywhere = (name: string) => `**/${name}`;
  return [
    { key: "enabled", value: true },
    ...entries("filesystem.denyRead", [...HOMES, ...KEY_FOLDERS]),
    ...entries("filesystem.allowRead", [".", ...readable]),
    ...entries("filesystem.allowWrite", ["."]),
    ...entries("filesystem.denyWrite", [...sensitive.map(anywhere), ...KEY_FOLDERS]),
    ...entries("filesystem.denyWrite", STARTUP_FILES),
    ...entries("filesystem.denyWriteExcept", harmless.map(anywhere)),
    ...entries("environment.deny", ["*_API_KEY", "*_TOKEN", "*SECRET*", "*_PASSWORD"]),
  ];
}

/** The hosts and git look for their files in every folder above the project as well. */
function foldersFrom(folder: string): string[] {
  const parent = dirname(folder);
  return parent === folder ? [folder] : [folder, ...foldersFrom(parent)];
}

function projectFiles(project: string): string[] {
  const names = [...RUNS_CODE, "tui.json", "tui.jsonc"];
  const files = foldersFrom(project).flatMap((folder) => names.map((name) => join(folder, name)));
  // A new .git could be a file that points at hooks in any folder.
  const git = join(project, ".git");
  return lstatSync(git, { throwIfNoEntry: false }) ? files : [...files, git];
}

/** What no configuration and no answer opens: the ways to change the sandbox, or run outside it. */
export function protections(host: Host, binary: string): Setting[] {
  const untouchable = [
    ...[host.globalConfig, host.projectConfig, stateFolder(), binary, process.execPath],
    join(homedir(), ".pi"),
    join(homedir(), ".opencode"),
    join(xdgFolder("XDG_CONFIG_HOME", ".config"), "opencode"),
    join(xdgFolder("XDG_CACHE_HOME", ".cache"), "opencode"),
    ...gitConfigFiles(),
    ...projectFiles(host.project),
    ...host.untouchable,
    ...host.secrets,
  ];
  return [
    ...entries("filesystem.denyWriteAlways", untouchable.map(literal)),
    ...entries("filesystem.denyReadAlways", [stateFolder(), ...host.secrets].map(literal)),
  ];
}
