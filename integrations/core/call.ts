/** One command or file-tool call, and what the user has allowed or rejected for it. */
import { lstatSync, statSync } from "node:fs";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";

import { answerLine, isQuery, parseTrap, type Query } from "../npm/traps.ts";
import { choicesFor, type Grants, questionFor } from "./choices.ts";
import type { Scope } from "./config.ts";
import { type Cause, type Denial, sentence } from "./denials.ts";
import { type Grant, isFinal, isSecret, type Verdict } from "./landstrip.ts";
import type { Rules, Sandbox } from "./sandbox.ts";
import { includes, type Policy, policyOf, type Setting } from "./settings.ts";
import { covers, idOf, type Report, type Target, targetOf } from "./target.ts";
import { isExact, messageOf, visible } from "./text.ts";

/** A command can be denied without end, and the model is told of only a few. */
const DENIALS_KEPT = 1000;

/** "open" when the answer is the user's to give. */
type Standing = boolean | "open";
type Grounds = Pick<Verdict, "final" | "rule">;

export type Need = "read" | "write" | "create";

export class Call {
  readonly rules: Rules;
  private readonly sandbox: Sandbox;
  private readonly asker: string;
  private readonly signal: AbortSignal | undefined;
  private readonly once: Setting[] = [];
  private readonly allowed = new Set<string>();
  private readonly refused: Target[] = [];
  private refusesAll = false;
  private readonly holds: (() => void)[] = [];
  private readonly denied = new Map<string, Denial>();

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

  /** The user said no to something, which a retry must not ask again. */
  get rejected(): boolean {
    return this.refused.length > 0;
  }

  /** What a command was denied, each once. */
  denials(): Denial[] {
    return [...this.denied.values()];
  }

  /** With the grants made since the call began. Turning the sandbox off does not reach it. */
  private async settings(): Promise<Setting[]> {
    return [...((await this.sandbox.rules()) ?? this.rules).settings, ...this.once];
  }

  async policy(): Promise<Policy> {
    return policyOf(await this.settings());
  }

  private explain(settings: Setting[], { operation, name }: Target): Promise<Verdict> {
    return this.rules.landstrip.explain(policyOf(settings), operation, name);
  }

  /**
   * For a tool that the host runs itself. Returns the real path, or throws if it is denied.
   * "create" is "write" for a tool that makes the file if it is missing. The path is absolute,
   * and stays held until `release`, or a command in the background could divert it.
   */
  async require(need: Need, path: string): Promise<string> {
    const { landstrip } = this.rules;
    const operation = need === "create" ? "write" : need;
    const policy = await this.policy();
    this.holds.push(await landstrip.hold(path));
    const verdict = await landstrip.explain(policy, operation, path);
    const target: Target = { kind: "file", operation, name: verdict.path ?? path };
    if (![path, target.name].every(isExact)) {
      throw this.refusal(target, "its name is not valid UTF-8; use the shell");
    }
    // An entry of /tmp is the project's only if a confined process has made it. A file that other
    // projects share through a hard link becomes the project's own when such a process opens it.
    const file = statSync(target.name, { throwIfNoEntry: false });
    const isNewTemp = need === "create" && verdict.rule?.key === "allowOwnTempFiles" && !file;
    if (isNewTemp || (need !== "read" && verdict.allowed && file?.isFile() && file.nlink > 1)) {
      await landstrip.makeFile(policy, target.name);
    }
    if (verdict.masked) {
      throw new Error(`${visible(target.name)} holds secrets; use the shell, which masks them.`);
    }
    if (verdict.allowed || (await this.permit(target, verdict))) return target.name;
    const { rule } = verdict;
    throw this.refusal(target, rule ? `${rule.key} ${rule.entry}` : "no rule allows it", verdict);
  }

  /** Holds a path that the host may read unasked. Throws if a file that is there may not be read. */
  async guard(path: string): Promise<void> {
    this.holds.push(await this.rules.landstrip.hold(path));
    if (lstatSync(path, { throwIfNoEntry: false })) await this.require("read", path);
  }

  release(): void {
    for (const release of this.holds.splice(0)) release();
  }

  refusal(target: Target, reason: string, grounds: Grounds = {}): Error {
    const cause = this.denied.get(idOf(target))?.cause ?? this.causeOf(target, grounds);
    return new Error(sentence(cause, [target], ` (${visible(reason)})`));
  }

  private causeOf(target: Target, grounds: Grounds): Cause {
    if (isFinal(grounds) && !target.setting) return "fixed";
    if (isSecret(grounds)) return "secret";
    return this.isRefused(target) ? "rejected" : "unasked";
  }

  private isRefused(target: Target): boolean {
    return this.refusesAll || this.refused.some((refused) => covers(refused, target));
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
      if (trap?.kind !== "filesystem" && trap?.kind !== "network") return;
      if (isQuery(trap)) void this.answer(trap, output);
      else this.note(trap);
    });
  }

  private note(report: Report): void {
    const target = targetOf(report);
    if (this.denied.has(idOf(target)) || this.denied.size >= DENIALS_KEPT) return;
    const cause = this.causeOf(target, report);
    this.denied.set(idOf(target), { target, cause });
  }

  private async answer(query: Query, output: Writable): Promise<void> {
    const allowed = await this.permit(targetOf(query), query).catch((error: unknown) => {
      this.sandbox.ui.notify(`Denied for lack of a verdict: ${visible(messageOf(error))}`, "error");
      return false;
    });
    if (!allowed) this.note(query);
    if (output.writable) output.write(answerLine(query, allowed ? "allow" : "deny"));
  }

  /** Decides on something that the binary has denied. */
  private async permit(target: Target, grounds: Grounds): Promise<boolean> {
    if ((isFinal(grounds) && !target.setting) || isSecret(grounds)) return false;
    const standing = await this.standing(target);
    if (standing !== "open") return standing;
    return this.sandbox.inTurn(async () => {
      // An answer given while this one waited may have settled it.
      const latest = await this.standing(target);
      return latest === "open" ? this.ask(target, grounds) : latest;
    });
  }

  private async standing(target: Target): Promise<Standing> {
    const verdict = await this.judge(target);
    if (verdict !== undefined) return verdict;
    if (this.allowed.has(idOf(target))) return true;
    if (this.isRefused(target)) return false;
    if (this.sandbox.sessionTargets.has(idOf(target))) return true;
    return this.sandbox.ui.interactive && !this.signal?.aborted ? "open" : false;
  }

  /** What the rules now say, if they leave no question. */
  private async judge(target: Target): Promise<boolean | undefined> {
    if (target.setting) return (await this.isGranted(settingGrants(target))) || undefined;
    const isPath = target.kind === "file" || target.kind === "socket";
    return isPath ? this.judgePath(target) : this.judgePeer(target);
  }

  private async isGranted({ exact }: Grants): Promise<boolean> {
    const settings = await this.settings();
    return exact !== undefined && settingsOf(exact).every((entry) => includes(settings, entry));
  }

  private async judgePath(target: Target): Promise<boolean | undefined> {
    const verdict = await this.explain(await this.settings(), target);
    if (!verdict.allowed) return isFinal(verdict) ? false : undefined;
    if (!isAbout(verdict, target)) return undefined;
    // If the path was allowed all along, the call was denied for what it would do to other paths,
    // as a rename is. No grant has covered that, and no dialog about this path would show it.
    return !(await this.explain(this.rules.settings, target)).allowed;
  }

  /** `explain` allows any loopback port that could be the command's own, so its rule must fit. */
  private async judgePeer(target: Target): Promise<boolean | undefined> {
    const verdict = await this.explain(await this.settings(), target).catch(() => undefined);
    if (!verdict) return undefined;
    if (isFinal(verdict)) return false;
    if (target.kind === "domain" && verdict.rule?.key === "allowedDomains") return verdict.allowed;
    return (await this.isGranted(grantsIn(verdict, target))) || undefined;
  }

  private async ask(target: Target, { rule }: Grounds): Promise<boolean> {
    const { host, ui, sessionTargets } = this.sandbox;
    const verdict = await this.explain(await this.settings(), target).catch(() => undefined);
    const grants = verdict ? grantsIn(verdict, target) : {};
    const choices = choicesFor(host, grants);
    const request = { ...grants, target, rule: rule ?? null, asker: this.asker };
    const label = await ui.select(questionFor(request, choices), this.signal);
    const { answer = "reject", grant } = choices.find((choice) => choice.label === label) ?? {};
    if (answer === "reject" || answer === "reject all") {
      this.refused.push(target);
      this.refusesAll ||= answer === "reject all";
      return false;
    }
    this.allowed.add(idOf(target));
    if (grant) this.once.push(...settingsOf(grant));
    if (answer === "once") return true;
    if (grant) await this.save(answer, settingsOf(grant));
    else sessionTargets.add(idOf(target));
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

function settingsOf({ edits }: Grant): Setting[] {
  return edits.map(({ key, value }) => ({ key, value }));
}

function settingGrants({ name, setting }: Target): Grants {
  if (!setting?.entry) return {};
  const edits = [{ key: "filesystem.allowGitSettings", value: setting.entry }];
  return { exact: { covers: name, edits, throwaway: false } };
}

function grantsIn(verdict: Verdict, target: Target): Grants {
  if (target.setting) return settingGrants(target);
  const { exact, folder, proxied } = verdict.offer ?? {};
  if (target.kind === "domain") return { exact: proxied };
  return target.kind === "address" || isAbout(verdict, target) ? { exact, folder } : {};
}

/** `explain` follows symlinks anew, and the command may have swapped one in since it asked. */
function isAbout(verdict: Verdict, target: Target): boolean {
  return verdict.path === target.name && isExact(target.name);
}
