/** One command or file-tool call, and what the user has allowed or rejected for it. */
import { statSync } from "node:fs";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";

import { answerLine, isQuery, parseTrap, type Query } from "../npm/traps.ts";
import type { Scope } from "./config.ts";
import type { Question } from "./host.ts";
import { isFinal, type Verdict } from "./landstrip.ts";
import type { Rules, Sandbox } from "./sandbox.ts";
import { type Policy, policyOf, type Setting } from "./settings.ts";
import { candidateGrants, idOf, phrase, type Target, targetOf } from "./target.ts";
import { isExact, messageOf, shorten, visible } from "./text.ts";

const REJECT = "Reject";

/** "open" when the answer is the user's to give. */
type Standing = boolean | "open";

export function scopeLabels(sandbox: Sandbox): Record<Scope, string> {
  return {
    session: `for this session (${sandbox.host.sessionEnd})`,
    project: "for this project",
    global: "for all projects",
  };
}

function coverage({ kind, name }: Target): string[] {
  if (kind === "socket") return ["Both connecting to this socket and listening are included."];
  if (kind !== "file") return [];
  try {
    return statSync(name).isDirectory() ? ["This is a folder: all that is in it is included."] : [];
  } catch {
    return ["It does not exist yet. If it becomes a folder, all that is in it is included."];
  }
}

export class Call {
  readonly rules: Rules;
  /** The user said no to something, which a retry must not ask again. */
  rejected = false;
  private readonly sandbox: Sandbox;
  private readonly asker: string;
  private readonly signal: AbortSignal | undefined;
  private readonly once: Setting[] = [];
  private readonly answers = new Map<string, boolean>();

  constructor(sandbox: Sandbox, rules: Rules, asker: string, signal?: AbortSignal) {
    this.sandbox = sandbox;
    this.rules = rules;
    this.asker = asker;
    this.signal = signal;
  }

  /** Undefined when the sandbox is off. */
  static async begin(sandbox: Sandbox, asker: string, signal?: AbortSignal) {
    const rules = await sandbox.rulesForCall(signal);
    return rules && new Call(sandbox, rules, asker, signal);
  }

  /** With the grants made since the call began. Turning the sandbox off does not reach it. */
  async policy(extra: Setting[] = []): Promise<Policy> {
    const { settings } = (await this.sandbox.rules()) ?? this.rules;
    return policyOf([...settings, ...this.once, ...extra]);
  }

  private explain(policy: Policy, { operation, name }: Target): Promise<Verdict> {
    return this.rules.landstrip.explain(policy, operation, name);
  }

  /** For a tool that the host runs itself. Returns the real path, or throws if it is denied. */
  async require(operation: "read" | "write", path: string): Promise<string> {
    const verdict = await this.rules.landstrip.explain(await this.policy(), operation, path);
    const target: Target = { kind: "file", operation, name: verdict.path ?? path };
    if (![path, target.name].every(isExact)) {
      throw this.refusal(target, "its name is not valid UTF-8; use the shell");
    }
    if (verdict.allowed || (await this.permit(target, verdict))) return target.name;
    const { rule } = verdict;
    throw this.refusal(target, rule ? `${rule.key} ${rule.entry}` : "no rule allows it");
  }

  refusal(target: Target, reason: string): Error {
    const who = this.rejected ? "The user rejected the request" : "The sandbox denies permission";
    return new Error(`${who} to ${phrase(target)} (${visible(reason)}).`);
  }

  /** Answers the queries that arrive on one stream, on the other. */
  serve(input: Readable, output: Writable): void {
    const lines = createInterface({ input });
    // The other side has ended, or was killed with a question open.
    const hangUp = () => output.destroy();
    lines.on("error", hangUp).on("close", hangUp);
    output.on("error", hangUp);
    lines.on("line", (line) => {
      const trap = parseTrap(line);
      if (trap && isQuery(trap)) void this.answer(trap, output);
    });
  }

  private async answer(query: Query, output: Writable): Promise<void> {
    const allowed = await this.permit(targetOf(query), query).catch((error: unknown) => {
      this.sandbox.ui.notify(`Denied for lack of a verdict: ${visible(messageOf(error))}`, "error");
      return false;
    });
    if (output.writable) output.write(answerLine(query, allowed ? "allow" : "deny"));
  }

  /** Decides on something that the binary has denied. */
  private async permit(target: Target, denial: Pick<Verdict, "final" | "rule">): Promise<boolean> {
    if (isFinal(denial)) return false;
    const standing = await this.standing(target);
    if (standing !== "open") return standing;
    return this.sandbox.inTurn(async () => {
      // An answer given while this one waited may have settled it.
      const latest = await this.standing(target);
      return latest === "open" ? this.ask(target, denial) : latest;
    });
  }

  private async standing(target: Target): Promise<Standing> {
    const verdict = target.kind === "address" ? undefined : await this.judge(target);
    if (verdict !== undefined) return verdict;
    const answer = this.answers.get(idOf(target));
    if (answer !== undefined) return answer;
    if (this.sandbox.sessionTargets.has(idOf(target))) return true;
    return this.sandbox.ui.interactive && !this.signal?.aborted ? "open" : false;
  }

  /** What the rules now say, if they leave no question. */
  private async judge(target: Target): Promise<boolean | undefined> {
    const verdict = await this.explain(await this.policy(), target);
    if (!verdict.allowed) return isFinal(verdict) ? false : undefined;
    if (!isAbout(verdict, target)) return undefined;
    if (target.kind === "domain") return true;
    // If the path was allowed all along, the call was denied for what it would do to other paths,
    // as a rename is. No grant has covered that, and no dialog about this path would show it.
    return !(await this.explain(policyOf(this.rules.settings), target)).allowed;
  }

  private async findGrant(target: Target): Promise<Setting[] | undefined> {
    for (const grant of candidateGrants(target)) {
      const verdict = await this.explain(await this.policy(grant), target).catch(() => undefined);
      // `explain` takes an IP address for a direct connection, so it cannot vouch for a domain.
      const works = target.kind === "domain" || verdict?.allowed;
      if (verdict && works && isAbout(verdict, target)) return grant;
    }
    return undefined;
  }

  private question(target: Target, denial: Pick<Verdict, "rule">, savable: boolean): Question {
    const { session, project, global } = scopeLabels(this.sandbox);
    const spans = savable ? ["once", session, project, global] : ["once", session];
    const { rule } = denial;
    const lines = [
      phrase(target),
      ...(savable ? coverage(target) : []),
      ...(rule ? [`Denied by: ${rule.key} ${visible(rule.entry)}`] : []),
      `Wanted by: ${visible(shorten(this.asker, 200))}`,
    ];
    const choices = [...spans.map((span) => `Allow ${span}`), REJECT];
    return { title: "Allow this outside the sandbox?", lines, choices, urgent: true };
  }

  private async ask(target: Target, denial: Pick<Verdict, "rule">): Promise<boolean> {
    const grant = await this.findGrant(target);
    const question = this.question(target, denial, grant !== undefined);
    const label = await this.sandbox.ui.select(question, this.signal);
    const index = label === undefined || label === REJECT ? -1 : question.choices.indexOf(label);
    const span = (["once", "session", "project", "global"] as const)[index];
    this.answers.set(idOf(target), span !== undefined);
    if (!span) {
      this.rejected = true;
      return false;
    }
    this.once.push(...(grant ?? []));
    if (span === "once") return true;
    if (grant) await this.save(span, grant);
    else this.sandbox.sessionTargets.add(idOf(target));
    return true;
  }

  private async save(scope: Scope, grant: Setting[]): Promise<void> {
    try {
      await this.sandbox.config.add(scope, grant);
    } catch (error) {
      const reason = visible(messageOf(error));
      this.sandbox.ui.notify(`Allowed once only, as saving failed: ${reason}`, "error");
    }
  }
}

/** `explain` follows symlinks anew, and the command may have swapped one in since it asked. */
function isAbout(verdict: Verdict, target: Target): boolean {
  return target.kind === "domain" || (verdict.path === target.name && isExact(target.name));
}
