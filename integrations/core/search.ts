/**
 * The hosts search whole trees with their own rights, so a check of the root says nothing about
 * hidden files beneath it. These functions give what may be shown in place of a host's result.
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { accessSync, constants } from "node:fs";
import { delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";

import type { Call } from "./call.ts";
import { batches, isExact } from "./text.ts";

const OUTPUT_LIMIT = 50_000;
const MORE = "[There are more matches; narrow the search.]";

export interface Search {
  /** A real path that may be read. */
  root: string;
  pattern: string;
  glob?: string | undefined;
  ignoreCase?: boolean | undefined;
  literal?: boolean | undefined;
  context?: number | undefined;
  limit?: number | undefined;
}

export function findProgram(name: string, folders: string[] = []): string {
  const file = process.platform === "win32" ? `${name}.exe` : name;
  for (const folder of [...folders, ...(process.env.PATH ?? "").split(delimiter)]) {
    try {
      accessSync(join(folder, file), constants.X_OK);
      if (isAbsolute(folder)) return join(folder, file);
    } catch {
      continue;
    }
  }
  throw new Error(`${name} is not on PATH`);
}

function contextOf(search: Search): number {
  return Math.max(0, Math.min(Math.floor(search.context ?? 0), 1000));
}

function ripgrepArguments(search: Search): string[] {
  return [
    ...["--no-config", "--no-messages", "--hidden", "--with-filename", "--line-number"],
    ...["--max-columns=500", "--max-columns-preview", `--context=${contextOf(search)}`],
    ...(search.ignoreCase ? ["--ignore-case"] : []),
    ...(search.literal ? ["--fixed-strings"] : []),
    ...(search.glob ? [`--glob=${anchored(search.glob)}`] : []),
    ...["--glob=!.git", "--", search.pattern, search.root],
  ];
}

/** The hosts' globs start at the root of the search, and ripgrep's at its working folder. */
function anchored(glob: string): string {
  return glob.replace(/^(!?)(?:\.?\/)*(?=.*\/)/, "$1**/");
}

/** Calls `stop` when there are too many to show. */
function collectLines(output: Readable, limit: number, stop: () => void): string[] {
  const lines: string[] = [];
  let size = 0;
  createInterface({ input: output }).on("line", (line) => {
    if (lines.at(-1) === MORE) return;
    size += line.length;
    const full = lines.length >= limit || size > OUTPUT_LIMIT;
    lines.push(full ? MORE : line);
    if (full) stop();
  });
  return lines;
}

/**
 * Searches again, confined. Filtering the host's matches would not do: their number, and where
 * they were cut off, would still tell what a hidden file holds.
 */
export async function grep(call: Call, search: Search, toolFolder: string): Promise<string[]> {
  const command = [findProgram("rg", [toolFolder]), ...ripgrepArguments(search)];
  const { landstrip } = call.rules;
  const launch = landstrip.run(await call.policy(), ["--traps", "none"]);
  const child = spawn(landstrip.binary, [...launch.args, ...command], {
    cwd: landstrip.project,
    stdio: ["ignore", "pipe", "pipe"],
  });
  const limit = (search.limit ?? 100) * (2 * contextOf(search) + 1);
  const lines = collectLines(child.stdout, limit, () => child.kill());
  const complaints = collectLines(child.stderr, 20, () => child.kill());
  await once(child, "close").finally(() => launch.release());
  if (!lines.length && complaints.length) throw new Error(complaints.join("\n"));
  return lines;
}

/** Drops the lines that name something in a folder which may not be listed. */
export async function listable(call: Call, root: string, listing: string): Promise<string[]> {
  const lines = listing.split("\n");
  const folderOf = (line: string) => (line ? dirname(resolve(root, line)) : root);
  const policy = await call.policy();
  const open = new Set([root]);
  for (const batch of batches([...new Set(lines.map(folderOf))].filter(isExact), 8)) {
    const checks = batch.map(async (folder) => {
      if ((await call.rules.landstrip.explain(policy, "read", folder)).allowed) open.add(folder);
    });
    await Promise.all(checks);
  }
  return lines.filter((line) => open.has(folderOf(line)));
}
