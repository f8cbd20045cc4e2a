/** One thing that the policy denies, and the policy entries that could grant exactly it. */
import type { Query } from "../npm/traps.ts";
import type { Operation } from "./landstrip.ts";
import type { Setting } from "./settings.ts";
import { isExact, literal, visible } from "./text.ts";

export interface Target {
  kind: "file" | "socket" | "domain" | "address";
  operation: Operation;
  /** A real path, "name:port" or "address:port". */
  name: string;
}

/** Anything else, such as a "*", would mean more in allowedDomains than it did in the request. */
const PLAIN_DOMAIN = /^(\w[\w.-]*|\[[\da-f:.]+\]):\d+$/i;

export function targetOf(query: Query): Target {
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

/** Narrowest first. Only the binary knows which of them, if any, does the job. */
export function candidateGrants({ kind, operation, name }: Target): Setting[][] {
  if (kind === "address" || !isExact(name)) return [];
  if (kind === "domain") {
    return PLAIN_DOMAIN.test(name) ? [[{ key: "network.allowedDomains", value: name }]] : [];
  }
  const entry = (key: string) => ({ key, value: literal(name) });
  if (kind === "socket") return [[entry("network.allowUnixSockets")]];
  if (operation === "read") return [[entry("filesystem.allowRead")]];
  const [allow, except] = [entry("filesystem.allowWrite"), entry("filesystem.denyWriteExcept")];
  return [[allow], [except], [allow, except]];
}
