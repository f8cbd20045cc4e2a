/** The tools that OpenCode runs itself, which are checked before they do. */
import { existsSync, lstatSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join, resolve, sep } from "node:path";

import type { Call, Need } from "../core/call.ts";
import { requireReachable } from "../core/fetch.ts";
import type { Sandbox } from "../core/sandbox.ts";
import { grep, listable } from "../core/search.ts";
import { isRecord } from "../core/settings.ts";
import { ToolCalls } from "../core/tool-calls.ts";
import { folders } from "./host.ts";

type Args = Record<string, unknown>;

export interface Result {
  output: string;
  metadata: unknown;
}

const PATH_TOOLS = new Map<string, { argument: string; needs: Need[] }>([
  ["read", { argument: "filePath", needs: ["read"] }],
  ["lsp", { argument: "filePath", needs: ["read"] }],
  ["write", { argument: "filePath", needs: ["create"] }],
  ["edit", { argument: "filePath", needs: ["write", "read"] }],
  ["glob", { argument: "path", needs: ["read"] }],
  ["grep", { argument: "path", needs: ["read"] }],
]);

const PATCH_HEADER = /^\*\*\* (?:Add File|Delete File|Update File|Move to):(.*)$/s;

/** OpenCode attaches each file that a subagent's prompt names like this, and passes no hook. */
const MENTION = /(?<![\w`])@(\.?[^\s`,.]*(?:\.[^\s`,.]+)*)/g;

/** OpenCode attaches these to a file that it reads, from each folder up to the project. */
const INSTRUCTIONS = ["AGENTS.md", "CLAUDE.md", "CONTEXT.md"];

function instructionsFor(path: string, project: string): string[] {
  const folder = dirname(path);
  if (folder === path || !folder.startsWith(join(project, sep)) || folder === project) return [];
  const own = INSTRUCTIONS.map((name) => join(folder, name));
  return [...own, ...instructionsFor(folder, project)];
}

function textArgument(args: Args, name: string, otherwise?: string): string {
  const value = args[name] ?? otherwise;
  if (typeof value !== "string") throw new Error(`${name} must be a string`);
  return value;
}

export class FileTools {
  readonly calls: ToolCalls;
  private readonly sandbox: Sandbox;
  private readonly worktree: string;

  constructor(sandbox: Sandbox, worktree: string) {
    this.sandbox = sandbox;
    this.worktree = worktree;
    this.calls = new ToolCalls(sandbox);
  }

  /** Throws if the call is denied. */
  async check(tool: string, id: string, args: Args): Promise<void> {
    const checker = this.checkerFor(tool, args);
    if (checker) await this.calls.begin(tool, id, async (call) => (await checker(call)) ?? undefined);
  }

  private checkerFor(tool: string, args: Args) {
    const text = (name: string) => textArgument(args, name);
    if (tool === "apply_patch") return (call: Call) => this.checkPatch(call, text("patchText"));
    if (tool === "task") return (call: Call) => this.checkMentions(call, text("prompt"));
    if (tool === "webfetch") return (call: Call) => requireReachable(call, new URL(text("url")));
    const known = PATH_TOOLS.get(tool);
    if (!known) return undefined;
    return async (call: Call) => {
      const path = await this.require(call, textArgument(args, known.argument, "."), known.needs);
      const attached = tool === "read" ? instructionsFor(path, this.sandbox.host.project) : [];
      for (const file of attached) await call.guard(file);
      // The tool gets the very path that was judged.
      args[known.argument] = path;
      return known.argument === "path" ? path : undefined;
    };
  }

  private async checkMentions(call: Call, prompt: string): Promise<void> {
    for (const [, name] of prompt.matchAll(MENTION)) {
      if (!name) continue;
      const inHome = name.startsWith("~/");
      const path = inHome ? join(homedir(), name.slice(2)) : resolve(this.worktree, name);
      await call.guard(path);
    }
  }

  private async require(call: Call, path: string, needs: Need[]): Promise<string> {
    let name = resolve(this.sandbox.host.project, path);
    // OpenCode returns the old content of a file that it replaces or deletes, as a diff.
    const all: Need[] = needs.includes("read") || !existsSync(name) ? needs : [...needs, "read"];
    for (const operation of all) name = await call.require(operation, name);
    return name;
  }

  private async checkPatch(call: Call, patch: string): Promise<void> {
    for (const line of patch.split("\n")) {
      const named = PATCH_HEADER.exec(line)?.[1]?.trim();
      if (named === undefined) continue;
      const path = resolve(this.sandbox.host.project, named);
      await this.require(call, path, [/^\*\*\* (?:Add|Move)/.test(line) ? "create" : "write"]);
      // Deleting or moving a symlink changes its folder, not the file that was just judged.
      if (lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) {
        throw new Error(`${named} is a symlink; patch the file that it points to.`);
      }
    }
  }

  /** Ends the call, and puts what may be shown in place of a search's result, if it was one. */
  async screen(tool: string, id: string, args: Args, result: Result): Promise<void> {
    const { call, root } = this.calls.end(id) ?? {};
    if (!call || !root) return;
    const { output, metadata } = result;
    if (isRecord(metadata) && typeof metadata.outputPath === "string") {
      rmSync(metadata.outputPath, { force: true });
    }
    const pattern = textArgument(args, "pattern");
    const glob = textArgument(args, "include", "");
    const lines = await (tool === "glob"
      ? listable(call, root, output)
      : grep(call, { root, pattern, glob }, join(folders().cache, "bin")));
    const count = lines.filter((line) => isAbsolute(line)).length;
    result.output = lines.join("\n").trim() || "No files found";
    result.metadata = { [tool === "glob" ? "count" : "matches"]: count, truncated: false };
  }
}
