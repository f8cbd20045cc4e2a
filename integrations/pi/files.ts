/** Pi's file tools, which run in Pi itself and so are checked before they do. */
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

import { getAgentDir } from "@earendil-works/pi-coding-agent";

import type { Need } from "../core/call.ts";
import { expandHome } from "../core/state.ts";
import type { Sandbox } from "../core/sandbox.ts";
import { grep, listable, type Search } from "../core/search.ts";
import { type Check, ToolCalls } from "../core/tool-calls.ts";

const NEEDS = new Map<string, Need[]>([
  ["read", ["read"]],
  ["ls", ["read"]],
  ["grep", ["read"]],
  ["find", ["read"]],
  ["write", ["create"]],
  ["edit", ["write", "read"]],
]);

const ODD_SPACES = /[\u00A0\u2000-\u200A\u202F\u205F\u3000]/g;

function absolute(spelling: string, cwd: string): string {
  const path = spelling.replace(ODD_SPACES, " ").replace(/^@/, "");
  return resolve(cwd, path.startsWith("file://") ? fileURLToPath(path) : expandHome(path));
}

/** The names that Pi tries, in turn, for a file to read. */
function lookAlikes(path: string): string[] {
  const curly = path.replaceAll("'", "\u2019");
  const screenshot = path.replace(/ (?=[AP]M\.)/gi, "\u202F");
  return [...new Set([path, screenshot, path.normalize("NFD"), curly, curly.normalize("NFD")])];
}

function existingLookAlike(path: string): string {
  const found = lookAlikes(path).find((name) => existsSync(name));
  if (!found) throw new Error(`No such file: ${path}`);
  return found;
}

/** A spelling that Pi's own resolver leaves as it is. */
function unambiguous(path: string): string {
  return path.search(ODD_SPACES) < 0 ? path : pathToFileURL(path).href;
}

export class FileTools {
  readonly calls: ToolCalls;
  private readonly sandbox: Sandbox;

  constructor(sandbox: Sandbox) {
    this.sandbox = sandbox;
    this.calls = new ToolCalls(sandbox);
  }

  /** Throws if the call is denied. Otherwise points it at the very path that was judged. */
  async check(tool: string, id: string, input: Record<string, unknown>, signal?: AbortSignal) {
    const needs = NEEDS.get(tool);
    if (!needs) return;
    const check: Check = async (call) => {
      const spelling = input.path ?? ".";
      if (typeof spelling !== "string") throw new Error("path must be a string");
      let name = absolute(spelling, this.sandbox.host.project);
      if (tool === "read") name = existingLookAlike(name);
      for (const operation of needs) name = await call.require(operation, name);
      // Removing a file is no diversion, and Pi would then go on to the look-alikes.
      for (const other of tool === "read" ? lookAlikes(name) : []) {
        if (other !== name) await call.guard(other);
      }
      input.path = unambiguous(name);
      return tool === "grep" || tool === "find" ? name : undefined;
    };
    await this.calls.begin(tool, id, check, signal);
  }

  /** Ends the call, and gives what to show in place of a search's result, if it was one. */
  async screen(tool: string, id: string, input: Record<string, unknown>, output: string) {
    const { call, root } = this.calls.end(id) ?? {};
    if (!call || !root) return undefined;
    if (tool === "find") {
      return (await listable(call, root, output)).join("\n") || "No files found matching pattern";
    }
    const request = { ...(input as Omit<Search, "root">), root };
    return (await grep(call, request, join(getAgentDir(), "bin"))).join("\n") || "No matches found";
  }
}
