/** One approved rerun in a wider mode, for denials that could not pause the command. */
import { join } from "node:path";

import type { Call } from "./call.ts";
import type { Rules, Sandbox } from "./sandbox.ts";
import { entries, policyOf, type Setting } from "./settings.ts";
import { literal, shorten, visible } from "./text.ts";

/** The user must be able to read all that they approve. */
const COMMAND_LIMIT = 1000;

/** A retry follows its failure closely, so older commands are forgotten. */
const ATTEMPTS_KEPT = 100;

const MODES = {
  "read-anywhere": "may read hidden files, your keys among them",
  "open-network": "may use any network address, and local sockets",
  "danger-full-access": "runs with no sandbox at all",
};

export type Mode = keyof typeof MODES;

export const RETRY_TOOL = {
  name: "sandbox_retry",
  description:
    "Shell commands and file tools run in a sandbox, which usually asks the user by itself when " +
    "one needs more. If a command has just failed because of the sandbox and there is no way to " +
    "do the job inside it, call this to ask for one retry in a wider mode. If the user approves, " +
    "run exactly the same command again as your next shell call.",
  properties: {
    command: { type: "string", description: "The command that failed, unchanged" },
    mode: { type: "string", enum: Object.keys(MODES), description: "The narrowest that will do" },
    reason: { type: "string", description: "One sentence that tells the user why it is needed" },
  },
};

/** An allowRead entry wins a tie, so it lifts a profile's denial too. */
function withNothingHidden({ landstrip, settings }: Rules): Setting[] {
  const hiding = ["denyRead", "hideContent"];
  const kept = settings.filter(({ key }) => !hiding.some((name) => key === `filesystem.${name}`));
  const hidden = landstrip.resolve(policyOf(kept)).rules.filter(({ key }) => hiding.includes(key));
  const places = hidden.map(({ path, pattern }) => join(literal(path), pattern ?? "."));
  return [...kept, ...entries("filesystem.allowRead", places)];
}

export function widen(rules: Rules, mode: Mode | undefined): Setting[] {
  const { settings } = rules;
  if (mode === "read-anywhere") return withNothingHidden(rules);
  if (mode === "open-network") return [...settings, { key: "network.allowNetwork", value: true }];
  return settings;
}

interface Attempt {
  cwd: string;
  call: Call;
}

function parseRequest({ command, mode, reason }: Record<string, unknown>) {
  if (typeof mode !== "string" || !Object.hasOwn(MODES, mode)) {
    throw new Error(`mode must be one of ${Object.keys(MODES).join(", ")}.`);
  }
  if (typeof reason !== "string" || !reason.trim()) throw new Error("Give the user a reason.");
  if (typeof command !== "string" || visible(command).length > COMMAND_LIMIT) {
    throw new Error(`command must be at most ${COMMAND_LIMIT} characters, for the user to read.`);
  }
  return { command, mode: mode as Mode, reason };
}

export class Retries {
  private readonly sandbox: Sandbox;
  private readonly attempts = new Map<string, Attempt>();
  private readonly refused = new Set<string>();
  private approved: { command: string; cwd: string; mode: Mode } | undefined;

  constructor(sandbox: Sandbox) {
    this.sandbox = sandbox;
  }

  remember(command: string, attempt: Attempt): void {
    if (command.length > COMMAND_LIMIT) return;
    this.attempts.delete(command);
    this.attempts.set(command, attempt);
    for (const old of [...this.attempts.keys()].slice(0, -ATTEMPTS_KEPT)) this.attempts.delete(old);
  }

  /** The model's next command uses up the approval, whether or not it is the approved one. */
  take(command: string, cwd: string): Mode | undefined {
    const { approved } = this;
    this.approved = undefined;
    return approved?.command === command && approved.cwd === cwd ? approved.mode : undefined;
  }

  /** Returns what to tell the model, or throws it. */
  async request(input: Record<string, unknown>, signal?: AbortSignal): Promise<string> {
    const { command, mode, reason } = parseRequest(input);
    const attempt = this.attempts.get(command);
    this.attempts.delete(command);
    if (!attempt) throw new Error("Run this exact command in the sandbox first.");
    if (attempt.call.rejected || this.refused.has(command)) {
      throw new Error("The user has already rejected more access for this command.");
    }
    const { ui } = this.sandbox;
    if (!ui.interactive) throw new Error("No user is here to approve a retry.");

    const lines = [
      `Command: ${visible(command)}`,
      `Folder: ${visible(attempt.cwd)}`,
      `Mode: ${mode}, so it ${MODES[mode]}`,
      `The model's reason: ${visible(shorten(reason, 300))}`,
    ];
    const choices = ["Reject", "Allow this one retry"];
    const question = { title: "Retry with a wider sandbox?", lines, choices, urgent: true };
    if ((await this.sandbox.inTurn(() => ui.select(question, signal))) !== choices[1]) {
      this.refused.add(command);
      throw new Error("The user rejected the retry.");
    }
    this.approved = { command, cwd: attempt.cwd, mode };
    return `Approved. Run the same command as your next shell call; it gets ${mode} once.`;
  }
}
