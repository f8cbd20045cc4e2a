/** Pi's file tools, which run in Pi itself and so are checked before they do. */
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

import { getAgentDir } from "@earendil-works/pi-coding-agent";

import { Call, type Need } from "../core/call.ts";
import { expandHome } from "../core/places.ts";
import type { Sandbox } from "../core/sandbox.ts";
import { grep, listable, type Search } from "../core/search.ts";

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

/** Given a missing file to read, Pi would try look-alike names that nobody had checked. */
function existingLookAlike(path: string): string {
  const curly = path.replaceAll("'", "\u2019");
  const screenshot = path.replace(/ (?=[AP]M\.)/gi, "\u202F");
  const names = [path, screenshot, path.normalize("NFD"), curly, curly.normalize("NFD")];
  const found = names.find((name) => existsSync(name));
  if (!found) throw new Error(`No such file: ${path}`);
  return found;
}

/** A spelling that Pi's own resolver leaves as it is. */
function unambiguous(path: string): string {
  return path.search(ODD_SPACES) < 0 ? path : pathToFileURL(path).href;
}

export class FileTools {
  private readonly sandbox: Sandbox;
  private readonly searches = new Map<string, { call: Call; root: string }>();

  constructor(sandbox: Sandbox) {
    this.sandbox = sandbox;
  }

  /** Throws if the call is denied. Otherwise points it at the very path that was judged. */
  async check(tool: string, id: string, input: Record<string, unknown>, signal?: AbortSignal) {
    const needs = NEEDS.get(tool);
    const call = needs && (await Call.begin(this.sandbox, `the ${tool} tool`, signal));
    if (!needs || !call) return;
    const spelling = input.path ?? ".";
    if (typeof spelling !== "string") throw new Error("path must be a string");
    let name = absolute(spelling, this.sandbox.host.project);
    if (tool === "read") name = existingLookAlike(name);
    for (const operation of needs) name = await call.require(operation, name);
    input.path = unambiguous(name);
    if (tool === "grep" || tool === "find") this.searches.set(id, { call, root: name });
  }

  /** What to show in place of a search's result, if it was one. */
  async screen(tool: string, id: string, input: Record<string, unknown>, output: string) {
    const search = this.searches.get(id);
    if (!search) return undefined;
    this.searches.delete(id);
    const { call, root } = search;
    if (tool === "find") {
      return (await listable(call, root, output)).join("\n") || "No files found matching pattern";
    }
    const request = { ...(input as Omit<Search, "root">), root };
    return (await grep(call, request, join(getAgentDir(), "bin"))).join("\n") || "No matches found";
  }
}
