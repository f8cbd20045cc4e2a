/** Every verdict, and every command line, of the binary. */
import { execFile, execFileSync, spawn } from "node:child_process";
import { promisify } from "node:util";

import { parseTraps, type TrapRule } from "../npm/traps.ts";
import { isRecord, type Policy, type Value } from "./settings.ts";
import { discard, scratchFile } from "./state.ts";

export type Operation = "read" | "write" | "connect" | "bind";

/** Entries that a dialog may add. */
export interface Grant {
  covers: string;
  edits: { key: string; value: Value }[];
  /** The name or port will be another next time. */
  throwaway: boolean;
}

export interface Verdict {
  allowed: boolean;
  /** The real location, for a path. */
  path?: string;
  rule?: TrapRule | null;
  /** No answer changes this denial. */
  final?: boolean;
  /** A command reads the file with stand-ins for its secrets. */
  masked?: boolean;
  offer?: { exact?: Grant; folder?: Grant; proxied?: Grant };
}

/** One real place that a policy entry covers. */
interface BoundRule {
  key: string;
  path: string;
  pattern?: string;
}

export interface Change {
  change: string;
  path: string;
  from?: string;
  /** For a repository's own folder: which branches moved. */
  git?: string;
}

export interface Undone {
  conflicts: { path: string; reason: string }[];
  /** The run that would undo this in turn; null if nothing was touched. */
  undo: string | null;
}

export interface Launch {
  args: string[];
  /** Call once landstrip has ended. */
  release(): void;
}

/** The mode adds what a policy file cannot say: git's hooks and worktrees, wherever they are. */
const MODE = "workspace-write";
const ON_STDIN = ["--policy-format", "json", "-p", "-"];
const POLICY_ON_STDIN = ["--mode", MODE, ...ON_STDIN];

/** A trap, unlike an explanation, does not say that it is final. */
const FINAL_KEYS = ["denyReadAlways", "denyWriteAlways", "deniedDomains"];

/** A command can open a thousand queries at once, and each costs a process out here. */
const INSPECTIONS_AT_ONCE = 8;
const waiting: (() => void)[] = [];
let inspecting = 0;

async function inTurn<T>(inspect: () => Promise<T>): Promise<T> {
  if (inspecting < INSPECTIONS_AT_ONCE) inspecting++;
  else await new Promise<void>((resolve) => waiting.push(resolve));
  try {
    return await inspect();
  } finally {
    const next = waiting.shift();
    if (next) next();
    else inspecting--;
  }
}

/**
 * Whether a denial stands without asking the user. No entry lifts a rule that landstrip added
 * itself, such as the guard on git's hooks.
 */
export function isFinal({ final, rule }: Pick<Verdict, "final" | "rule">): boolean {
  return final === true || FINAL_KEYS.includes(rule?.key ?? "") || rule?.builtIn === true;
}

/** Tools look for logins all the time, and a hasty answer would give one away, so none is asked. */
export function isSecret({ rule }: Pick<Verdict, "rule">): boolean {
  return rule?.key === "hideContent" && rule.origin.startsWith("profile secrets:");
}

function parseDocument(text: string): Record<string, unknown> {
  try {
    const document: unknown = JSON.parse(text);
    return isRecord(document) ? document : {};
  } catch {
    return {};
  }
}

export function complaint(document: Record<string, unknown>, stderr: string): string | undefined {
  const error = isRecord(document.error) ? document.error.message : document.error;
  if (typeof error === "string") return error;
  const [trap] = parseTraps(stderr);
  return trap && "message" in trap ? trap.message : stderr.trim() || undefined;
}

/** Not on stdin, where a pipe would make ripgrep and others wait for input. */
function withPolicyFile(command: string, policy: Policy, rest: string[]): Launch {
  const file = scratchFile("sandbox", JSON.stringify(policy));
  return { args: [command, "--mode", MODE, "-p", file, ...rest], release: () => discard(file) };
}

export class Landstrip {
  readonly binary: string;
  readonly project: string;

  constructor(binary: string, project: string) {
    this.binary = binary;
    this.project = project;
  }

  private inspect(...request: Parameters<Landstrip["execute"]>): Promise<unknown> {
    return inTurn(() => this.execute(...request));
  }

  /** A denial and a failure share their status, so only the document tells them apart. */
  private execute(
    args: string[],
    policy: Policy | undefined,
    sound: (document: Record<string, unknown>, succeeded: boolean) => boolean,
  ): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const options = { cwd: this.project, windowsHide: true, maxBuffer: Infinity };
      const child = execFile(this.binary, args, options, (error, stdout, stderr) => {
        const document = parseDocument(stdout);
        if (sound(document, !error)) resolve(document);
        else reject(new Error(complaint(document, stderr) ?? `${this.binary} gave no answer`));
      });
      child.stdin?.on("error", () => undefined).end(policy && JSON.stringify(policy));
    });
  }

  async doctor(): Promise<void> {
    // The fallback to mounts can neither ask nor deny by pattern, so it will not do here.
    const backend = process.platform === "linux" ? ["--backend", "landlock"] : [];
    await this.inspect(["doctor", ...backend], undefined, (report) => report.ok === true);
  }

  /** With a file, checks it as a further layer, so that errors have its lines and columns. */
  async validate(policy: Policy, file?: string): Promise<void> {
    const args = ["policy", "validate", ...POLICY_ON_STDIN, ...(file ? ["-p", file] : [])];
    await this.inspect(args, policy, (report) => report.valid === true);
  }

  async explain(policy: Policy, operation: Operation, what: string): Promise<Verdict> {
    if (what.startsWith("-")) throw new Error(`${what} is neither a path nor a domain`);
    const args = ["policy", "explain", ...POLICY_ON_STDIN, operation, what];
    const verdict = await this.inspect(args, policy, ({ allowed }, ok) => allowed === ok);
    return verdict as Verdict;
  }

  resolve(policy: Policy): { rules: BoundRule[] } {
    const output = execFileSync(this.binary, ["policy", "resolve", ...ON_STDIN], {
      input: JSON.stringify(policy),
      cwd: this.project,
      encoding: "utf8",
      stdio: "pipe",
      maxBuffer: Infinity,
      windowsHide: true,
    });
    return JSON.parse(output) as { rules: BoundRule[] };
  }

  private async output(args: string[]): Promise<string> {
    const options = { cwd: this.project, windowsHide: true };
    return (await promisify(execFile)(this.binary, args, options)).stdout;
  }

  /** The same options of `run` if they work on this system, and otherwise none. */
  ifAccepted(options: string[]): Promise<string[]> {
    const probe = this.output(["run", "--mode", MODE, ...options, "--", "/bin/sh", "-c", ":"]);
    return probe.then(() => options).catch(() => []);
  }

  async endSession(name: string): Promise<void> {
    await this.output(["session", "end", name]);
  }

  /** Keeps commands from diverting the path until the function that it gives is called. */
  hold(path: string): Promise<() => void> {
    if (process.platform !== "linux") return Promise.resolve(() => undefined);
    const child = spawn(this.binary, ["session", "hold", path], { cwd: this.project });
    const complaints: Buffer[] = [];
    child.stderr.on("data", (data: Buffer) => complaints.push(data));
    return new Promise((resolve, reject) => {
      child.stdout.once("data", () => {
        resolve(() => child.stdin.destroy());
        // A hold that is never released must not keep the host from exiting. Bun's pipes lack unref.
        const handles = [child, child.stdin, child.stdout, child.stderr] as { unref?(): void }[];
        for (const handle of handles) handle.unref?.();
      });
      child.on("error", reject).on("close", () => {
        reject(new Error(complaint({}, Buffer.concat(complaints).toString())));
      });
    });
  }

  async changes(tag: string): Promise<Change[]> {
    const report = await this.inspect(["changes", "--tag", tag], undefined, (_, ok) => ok);
    return (report as { changes: Change[] }).changes;
  }

  async undo(tag: string, force: boolean): Promise<Undone> {
    const args = ["undo", "--tag", tag, ...(force ? ["--force"] : [])];
    return (await this.inspect(args, undefined, (report) => "conflicts" in report)) as Undone;
  }

  /** The host's variables that a command does not get. */
  async withheldVariables(policy: Policy): Promise<string[]> {
    const launch = this.run(policy, []);
    const listing = this.output([...launch.args, "/usr/bin/env", "-0"]);
    const variables = (await listing.finally(() => launch.release())).split("\0");
    const given = new Set(variables.map((variable) => variable.split("=")[0]));
    return Object.keys(process.env).filter((name) => !given.has(name));
  }

  /** Opens a file for appending as a command would, and makes it and its folders if need be. */
  async makeFile(policy: Policy, path: string): Promise<void> {
    const launch = this.run(policy, []);
    const script = 'command -p mkdir -p "${1%/*}" && : >>"$1"';
    const made = this.output([...launch.args, "/bin/sh", "-c", script, "sh", path]);
    await made.finally(() => launch.release());
  }

  /** The arguments that go before the program. Start landstrip in the project's folder. */
  run(policy: Policy, options: string[]): Launch {
    return withPolicyFile("run", policy, ["--trap-format", "text", ...options, "--"]);
  }

  proxy(policy: Policy): Launch {
    return withPolicyFile("proxy", policy, []);
  }
}
