/** Turns a shell command into a confined one, and answers its queries. */
import type { Duplex } from "node:stream";

import { Call } from "./call.ts";
import { Retries, widen } from "./retry.ts";
import { isOpen, type Sandbox } from "./sandbox.ts";
import { policyOf } from "./settings.ts";

export interface Command {
  text: string;
  cwd: string;
  /** A typed command neither earns nor uses a retry. */
  fromModel: boolean;
}

export interface Confinement {
  /** Goes before the shell and its arguments. */
  prefix: string[];
  /** Where to start, which for a confined command is the project, as the policy is relative. */
  cwd: string;
  /** Whether landstrip expects a socket on descriptor 3. */
  queries: boolean;
  /** Answers on the other end of that socket, and cleans up when it closes. */
  serve(socket: Duplex): void;
  /** Cleans up when there is no such socket. */
  release(): void;
}

/** Windows has no way to hand over the socket. */
const QUERIES = process.platform !== "win32";
const ENTER_FOLDER = ["/bin/sh", "-c", 'cd -- "$1" && shift && exec "$@"', "sh"];

export class Shell {
  readonly retries: Retries;
  private readonly sandbox: Sandbox;

  constructor(sandbox: Sandbox) {
    this.sandbox = sandbox;
    this.retries = new Retries(sandbox);
  }

  /** Undefined if the user wants this command to run bare. Throws if it must not run at all. */
  async confine(command: Command, signal?: AbortSignal): Promise<Confinement | undefined> {
    const mode = command.fromModel ? this.retries.take(command.text, command.cwd) : undefined;
    const configured = await this.sandbox.rulesForCall(signal);
    if (!configured || mode === "danger-full-access") return undefined;

    const rules = { ...configured, settings: widen(configured.settings, mode) };
    const ended = new AbortController();
    const call = new Call(this.sandbox, rules, command.text, ended.signal);
    if (command.fromModel && !mode) this.retries.record(command.text, { cwd: command.cwd, call });

    const launch = rules.landstrip.run(policyOf(rules.settings), [
      ...(isOpen(rules.settings) ? [] : ["--proxy"]),
      ...(QUERIES ? ["--trap-fd", "3"] : []),
    ]);
    const release = () => {
      ended.abort();
      launch.release();
    };
    const { project } = this.sandbox.host;
    const enter = QUERIES && command.cwd !== project ? [...ENTER_FOLDER, command.cwd] : [];
    const serve = (socket: Duplex) => call.serve(socket.once("close", release), socket);
    const prefix = [rules.landstrip.binary, ...launch.args, ...enter];
    return { prefix, cwd: project, queries: QUERIES, serve, release };
  }
}
