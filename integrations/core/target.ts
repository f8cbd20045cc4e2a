/** One thing that the policy denies. */
import type { FilesystemTrap, NetworkTrap } from "../npm/traps.ts";
import type { Operation } from "./landstrip.ts";
import { visible } from "./text.ts";

export type Report = FilesystemTrap | NetworkTrap;

export interface Target {
  kind: "file" | "socket" | "domain" | "address";
  operation: Operation;
  /** A real path, "name:port" or "address:port". */
  name: string;
  /** For one setting in git's config: the request, and the entry that would allow it. */
  setting?: { key: string; value: string | null; entry: string | undefined };
}

export function targetOf(query: Report): Target {
  const { operation } = query;
  if (query.kind === "filesystem") {
    const { git_setting: asked, suggested_grant: grant } = query;
    const setting = asked && { setting: { ...asked, entry: grant?.allowGitSettings } };
    return { kind: "file", operation, name: query.path, ...setting };
  }
  const name = query.target;
  if (query.mechanism === "proxy") return { kind: "domain", operation, name };
  return { kind: name.startsWith("/") ? "socket" : "address", operation, name };
}

export function idOf({ kind, operation, name, setting }: Target): string {
  const which = setting ? `\0${JSON.stringify([setting.key, setting.value])}` : "";
  return `${kind} ${operation} ${name}${which}`;
}

/** "write /tmp/x", "connect to example.com:443" */
export function phrase({ operation, name, setting }: Target): string {
  if (setting) {
    const { key, value } = setting;
    const change = value === null ? `remove or move ${key}` : `set ${key} to ${value}`;
    return visible(`${change} in ${name}`);
  }
  const verbs = { read: "read", write: "write", connect: "connect to", bind: "listen on" };
  return `${verbs[operation]} ${visible(name)}`;
}

/** Whether an answer about the first is one about the second too. */
export function covers(wide: Target, narrow: Target): boolean {
  const beneath = wide.kind === "file" && idOf(narrow).startsWith(`${idOf(wide)}/`);
  return beneath || idOf(wide) === idOf(narrow);
}
