/** One agent's sandbox: its configuration, its state, and its turn-taking for dialogs. */
import { basename } from "node:path";

import { binaryPath } from "../npm/binary.ts";
import { Config, type Layer } from "./config.ts";
import { protections } from "./defaults.ts";
import type { Host, Ui } from "./host.ts";
import { Landstrip } from "./landstrip.ts";
import { describe, includes, type Policy, policyOf, type Setting, valueOf } from "./settings.ts";
import { discard, scratchFile, sweep } from "./state.ts";
import { batches, messageOf, visible } from "./text.ts";

const REVIEWED_AT_ONCE = 8;

/** A validated configuration in which the sandbox is on. */
export interface Rules {
  landstrip: Landstrip;
  settings: Setting[];
}

export function isOpen(settings: Setting[]): boolean {
  return valueOf(settings, "network.allowNetwork") === true;
}

export class Sandbox {
  readonly host: Host;
  readonly ui: Ui;
  readonly config: Config;
  /** Approved for the session, by Target id. Some of these no policy entry can express. */
  readonly sessionTargets = new Set<string>();
  /** "sandbox: on, proxied", "sandbox: on, open", "sandbox: off" or "sandbox: blocked" */
  badge = "";
  problem: string | undefined;
  private readonly checked = new Set<string>();
  private readonly declined: Setting[] = [];
  private dialogs: Promise<unknown> = Promise.resolve();

  constructor(host: Host, ui: Ui) {
    this.host = host;
    this.ui = ui;
    this.config = new Config(host);
  }

  /** Runs after every dialog that was queued earlier. */
  inTurn<T>(converse: () => Promise<T>): Promise<T> {
    const result = this.dialogs.then(converse);
    this.dialogs = result.catch(() => undefined);
    return result;
  }

  /** Brings the badge up to date. */
  async refresh(): Promise<void> {
    await this.rules().catch(() => undefined);
  }

  /** Undefined when the sandbox is off. Throws when it should be on and cannot be. */
  async rules(): Promise<Rules | undefined> {
    try {
      const rules = await this.load();
      this.report(rules ? `on, ${isOpen(rules.settings) ? "open" : "proxied"}` : "off");
      return rules;
    } catch (cause) {
      const problem = `The sandbox cannot start, so nothing runs: ${visible(messageOf(cause))}`;
      this.report("blocked", problem);
      throw new Error(problem, { cause });
    }
  }

  /** The same for a call that is about to run, which is when a project's wishes are put. */
  async rulesForCall(signal?: AbortSignal): Promise<Rules | undefined> {
    const rules = await this.rules();
    if (!rules || !this.unreviewed().length) return rules;
    await this.inTurn(() => this.review(this.unreviewed(), signal));
    return this.rules();
  }

  private report(state: string, problem?: string): void {
    if (problem && problem !== this.problem) this.ui.notify(problem, "error");
    this.problem = problem;
    if (this.badge === `sandbox: ${state}`) return;
    this.badge = `sandbox: ${state}`;
    this.ui.badge(this.badge);
  }

  private async load(): Promise<Rules | undefined> {
    if (this.config.switchedOff()) return undefined;
    const layers = this.config.layers();
    const configured = layers.flatMap((layer) => layer.settings);
    if (valueOf(configured, "enabled") === false) return undefined;

    const landstrip = new Landstrip(binaryPath(), this.host.project);
    const fixed = protections(this.host, landstrip.binary);
    const settings = [...configured, ...fixed];
    await this.once(landstrip.binary, () => landstrip.doctor().then(sweep));
    const base = policyOf(layers[0]?.settings ?? []);
    for (const { source } of layers) {
      if (source) await this.once(source.text, () => validateSource(landstrip, base, source));
    }
    const policy = policyOf(settings);
    await this.once(JSON.stringify(policy), () => landstrip.validate(policy));
    return { landstrip, settings };
  }

  /** A failure is not remembered, so that mending its cause is enough. */
  private async once(subject: string, check: () => Promise<void>): Promise<void> {
    if (this.checked.has(subject)) return;
    await check();
    this.checked.add(subject);
  }

  private unreviewed(): Setting[] {
    const withheld = this.config.layers().flatMap((layer) => layer.withheld);
    return withheld.filter((setting) => !includes(this.declined, setting));
  }

  /** Asks about settings that came with the project, a screenful at a time. */
  async review(settings: Setting[], signal?: AbortSignal): Promise<void> {
    const [ignore, approve] = ["Ignore these settings", "Approve these settings"];
    const title = "This project asks to loosen the sandbox";
    for (const batch of batches(settings, REVIEWED_AT_ONCE)) {
      const lines = batch.map((setting) => visible(describe(setting)));
      const question = { title, lines, choices: [ignore, approve], urgent: true };
      const answer = this.ui.interactive ? await this.ui.select(question, signal) : undefined;
      if (answer !== approve) {
        this.declined.push(...settings);
        this.ui.notify(`${title}. That is ignored until you approve it in /sandbox.`, "warning");
        return;
      }
      await this.config.approve(batch);
    }
  }
}

/** From a copy, so that the text which is checked is the text which was read. */
async function validateSource(
  landstrip: Landstrip,
  base: Policy,
  { label, text }: NonNullable<Layer["source"]>,
): Promise<void> {
  const copy = scratchFile("sandbox.json", text);
  try {
    await landstrip.validate(base, copy);
  } catch (cause) {
    const message = messageOf(cause);
    const name = message.includes(copy) ? copy : basename(copy);
    const named = message.includes(name) ? message.split(name).join(label) : `${label}: ${message}`;
    throw new Error(named, { cause });
  } finally {
    discard(copy);
  }
}
