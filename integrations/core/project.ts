/** What a project's files ask for. The binary reads them, and keeps the approvals. */
import { execFileSync } from "node:child_process";
import { lstatSync } from "node:fs";
import { join } from "node:path";

import { binaryPath } from "../npm/binary.ts";
import { foldersFrom } from "./defaults.ts";
import type { Host } from "./host.ts";
import { complaint } from "./landstrip.ts";
import type { Setting } from "./settings.ts";

/** As `policy review` prints it. The file is "-" for the plugin's options. */
export interface Request {
  id: string;
  file: string;
  applies: boolean;
  setting: Setting;
  /** It lets a file be read, whose entries are requests themselves. */
  isFile?: true;
  fromHere?: string;
}

export function review(host: Host, changes: string[] = []): { requests: Request[]; files: string[] } {
  const { project, projectConfig, options } = host;
  const input = options && !options.trusted ? JSON.stringify(options.document, null, 2) : undefined;
  const found = [projectConfig, ...foldersFrom(project).map((at) => join(at, "landstrip.yaml"))];
  if (!input && !found.some((path) => lstatSync(path, { throwIfNoEntry: false }))) {
    return { requests: [], files: [] };
  }
  const files = [projectConfig, ...(input ? ["-"] : [])].map((file) => `--project-file=${file}`);
  const args = ["policy", "review", "--profile", "extension", ...files, ...changes];
  const how = { input, cwd: project, maxBuffer: Infinity, windowsHide: true };
  try {
    const output = execFileSync(binaryPath(), args, { ...how, encoding: "utf8", stdio: "pipe" });
    return JSON.parse(output || "{}") as ReturnType<typeof review>;
  } catch (cause) {
    const message = complaint({}, (cause as { stderr?: string }).stderr ?? "") ?? String(cause);
    throw new Error(message.replace(/^stdin:/, "the plugin's options:"), { cause });
  }
}
