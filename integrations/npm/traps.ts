/** The traps of landstrip-traps(7). */

export interface TrapProcess {
  pid: number;
  exe?: string | null;
  cwd?: string | null;
}

export interface TrapRule {
  key: string;
  entry: string;
  origin: string;
  /** landstrip added the rule itself, so no policy file holds it. */
  builtIn?: boolean;
}

interface Denial {
  /** A "query" waits for its answer; "info" reports a call that has already failed. */
  state: "query" | "info";
  /** Opaque: send it back as it came. */
  query_id: string;
  syscall?: string;
  errno?: string;
  process?: TrapProcess | null;
  rule?: TrapRule;
}

export interface FilesystemTrap extends Denial {
  kind: "filesystem";
  code: "FILESYSTEM_DENIED";
  operation: "read" | "write";
  path: string;
  requested_path?: string;
  flags?: string[];
  reason?: "allow_miss" | "deny_match";
  suggested_grant?: { allowRead?: string; allowWrite?: string; allowGitSettings?: string };
  /** The one setting of git's config that was refused. A null value removes or moves it. */
  git_setting?: { key: string; value: string | null };
  mechanism?: string;
}

export interface NetworkTrap extends Denial {
  kind: "network";
  code: "NETWORK_DENIED";
  operation: "connect" | "bind";
  /** "address:port", a socket's path, or from the proxy "name:port". */
  target: string;
  /** The name that a refused look-up asked for, if that is known. */
  host?: string;
  mechanism?: "seccomp" | "proxy";
}

export interface ProcessTrap {
  kind: "process";
  code: "PROCESS_DENIED";
  operation: "signal" | "schedule" | "ipc" | "keyring";
  /** The number of a process or of a System V object, or the name of a message queue. */
  target: string;
  syscall?: string;
  process?: Denial["process"];
}

export interface LimitTrap {
  kind: "limit";
  code: "LIMIT_REACHED";
  limit: "timeout" | "maxMemory" | "maxProcesses";
  /** In milliseconds, bytes or processes. */
  value?: number;
  message: string;
}

export interface LaunchTrap {
  kind: "launch";
  code: "LAUNCH_FAILED";
  program: string;
  errno?: string;
  message: string;
}

export interface UsageTrap {
  kind: "usage";
  code: "USAGE_ERROR";
  message: string;
}

export interface InternalTrap {
  kind: "internal";
  code: string;
  mechanism?: string;
  message: string;
}

export type Trap =
  | FilesystemTrap
  | NetworkTrap
  | ProcessTrap
  | LimitTrap
  | LaunchTrap
  | UsageTrap
  | InternalTrap;
export type Query = (FilesystemTrap | NetworkTrap) & { state: "query" };

/** For each kind, the text fields that it must have and the values that they may take. */
const ANY = /^/;
const DENIAL = { state: /^(query|info)$/, query_id: /^./ };
const REQUIRED = new Map<unknown, Record<string, RegExp>>([
  [
    "filesystem",
    { code: /^FILESYSTEM_DENIED$/, ...DENIAL, operation: /^(read|write)$/, path: ANY },
  ],
  ["network", { code: /^NETWORK_DENIED$/, ...DENIAL, operation: /^(connect|bind)$/, target: ANY }],
  ["process", { code: /^PROCESS_DENIED$/, operation: ANY, target: ANY }],
  ["limit", { code: /^LIMIT_REACHED$/, limit: /^(timeout|maxMemory|maxProcesses)$/, message: ANY }],
  ["launch", { code: /^LAUNCH_FAILED$/, program: ANY, message: ANY }],
  ["usage", { code: /^USAGE_ERROR$/, message: ANY }],
  ["internal", { code: ANY, message: ANY }],
]);

export function isTrap(value: unknown): value is Trap {
  if (typeof value !== "object" || value === null) return false;
  const members = value as Record<string, unknown>;
  const required = REQUIRED.get(members.kind);
  if (!required) return false;
  return Object.entries(required).every(([name, form]) => {
    const field = members[name];
    return typeof field === "string" && form.test(field);
  });
}

/** The trap on one line, or undefined if the line is anything else. */
export function parseTrap(line: string): Trap | undefined {
  try {
    const value: unknown = JSON.parse(line);
    return isTrap(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** The traps among other lines. A program can forge them on stderr, but not on --trap-fd. */
export function parseTraps(text: string): Trap[] {
  return text.split("\n").flatMap((line) => parseTrap(line) ?? []);
}

export function isQuery(trap: Trap): trap is Query {
  return (trap.kind === "filesystem" || trap.kind === "network") && trap.state === "query";
}

/** The line to write back on the trap socket. */
export function answerLine(query: Pick<Query, "query_id">, action: "allow" | "deny"): string {
  return `${JSON.stringify({ query_id: query.query_id, action })}\n`;
}
