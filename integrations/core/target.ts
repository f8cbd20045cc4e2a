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
}

export function targetOf(query: Report): Target {
  const { operation } = query;
  if (query.kind === "filesystem") return { kind: "file", operation, name: query.path };
  const name = query.target;
  if (query.mechanism === "proxy") return { kind: "domain", operation, name };
  return { kind: name.startsWith("/") ? "socket" : "address", operation, name };
}

export function idOf({ kind, operation, name }: Target): string {
  return `${kind} ${operation} ${name}`;
}

/** "write /tmp/x", "connect to example.com:443" */
export function phrase({ operation, name }: Target): string {
  const verbs = { read: "read", write: "write", connect: "connect to", bind: "listen on" };
  return `${verbs[operation]} ${visible(name)}`;
}

/** Whether an answer about the first is one about the second too. */
export function covers(wide: Target, narrow: Target): boolean {
  const beneath = wide.kind === "file" && idOf(narrow).startsWith(`${idOf(wide)}/`);
  return beneath || idOf(wide) === idOf(narrow);
}
