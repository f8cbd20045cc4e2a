/** Turns a shell command into a confined one, and answers its queries. */
import type { Duplex } from "node:stream";

import { Call } from "./call.ts";
import type { Conversation } from "./conversation.ts";
import { type Finished, withNotes } from "./notes.ts";
import { Retries, widen } from "./retry.ts";
import { isOpen, type Sandbox } from "./sandbox.ts";
import { policyOf } from "./settings.ts";

export interface Command {
  text: string;
  cwd: string;
  conversation: Conversation;
  /** The id of the model's call. A typed command has none, and neither earns nor uses a retry. */
  callId?: string | undefined;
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
  private readonly calls = new Map<string, Finished>();

  constructor(sandbox: Sandbox) {
    this.sandbox = sandbox;
    this.retries = new Retries(sandbox);
  }

  /** Undefined if the user wants this command to run bare. Throws if it must not run at all. */
  async confine(command: Command, signal?: AbortSignal): Promise<Confinement | undefined> {
    const { text, cwd, conversation, callId } = command;
    const mode = callId ? this.retries.take(text, cwd) : undefined;
    const configured = await this.sandbox.rulesForCall(signal);
    if (!configured || mode === "danger-full-access") return undefined;

    const rules = { ...configured, settings: widen(configured, mode) };
    const ended = new AbortController();
    const call = new Call(this.sandbox, rules, text, ended.signal);
    if (callId && !mode) this.retries.remember(text, { cwd, call });
    const { interactive } = this.sandbox.ui;
    if (callId) this.calls.set(callId, { text, cwd, call, conversation, interactive });

    const launch = rules.landstrip.run(policyOf(rules.settings), [
      ...(await conversation.flags(rules.landstrip)),
      ...(callId ? conversation.recordingFlags(rules.landstrip) : []),
      ...(isOpen(rules.settings) ? [] : ["--proxy"]),
      ...(QUERIES ? ["--trap-fd", "3"] : []),
    ]);
    const release = () => {
      ended.abort();
      launch.release();
    };
    const { project } = this.sandbox.host;
    const enter = QUERIES && cwd !== project ? [...ENTER_FOLDER, cwd] : [];
    const serve = (socket: Duplex) => call.serve(socket.once("close", release), socket);
    const prefix = [rules.landstrip.binary, ...launch.args, ...enter];
    return { prefix, cwd: project, queries: QUERIES, serve, release };
  }

  /** What the model gets in place of a call's output. Undefined if it was no confined command. */
  async annotate(callId: string, output: string, failed: boolean): Promise<string | undefined> {
    const finished = this.calls.get(callId);
    this.calls.delete(callId);
    return finished && withNotes(finished, output, failed);
  }
}
