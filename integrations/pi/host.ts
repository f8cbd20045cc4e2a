import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

import * as agent from "@earendil-works/pi-coding-agent";

import type { Host } from "../core/host.ts";
import { expandHome } from "../core/state.ts";

/** Settings name local code relative to their own folder, and Pi hands them over merged. */
function listedCode(pi: agent.ExtensionAPI, folders: string[]): string[] {
  const { extensions = [], packages = [] } = pi.getSettings();
  return [...extensions, ...packages]
    .map((entry) => (typeof entry === "string" ? entry : entry.source))
    .filter((source) => /^[.~/]|^[a-z]:[/\\]/i.test(source))
    .flatMap((source) => folders.map((folder) => resolve(folder, expandHome(source))));
}

export function describeHost(pi: agent.ExtensionAPI, cwd: string): Host {
  const project = realpathSync(cwd);
  const [global, local] = [agent.getAgentDir(), join(project, agent.CONFIG_DIR_NAME)];
  const ownFolder = dirname(fileURLToPath(import.meta.url));
  const skills = pi.getCommands().filter((command) => command.source === "skill");
  return {
    project,
    globalConfig: join(global, "sandbox.json"),
    projectConfig: join(local, "sandbox.json"),
    untouchable: [
      ...[global, local, ownFolder, agent.getPackageDir()],
      ...listedCode(pi, [global, local]),
    ],
    secrets: ["auth.json", "models.json"].map((name) => join(global, name)),
    readable: [
      ...[join(global, "bin"), join(global, "skills"), join(homedir(), ".agents", "skills")],
      ...[agent.getReadmePath(), agent.getDocsPath(), agent.getExamplesPath()],
      ...skills
        .filter(({ sourceInfo }) => sourceInfo.scope === "user")
        .map(({ sourceInfo }) => dirname(sourceInfo.path)),
    ],
    sessionEnd: "until you leave it",
    disabled: pi.getFlag("no-sandbox") === true,
  };
}
