/** The /sandbox command. */
import { scopeLabels } from "./choices.ts";
import type { Layer, Scope } from "./config.ts";
import { isOpen, type Sandbox } from "./sandbox.ts";
import { describe, policyOf, type Setting, valueOf } from "./settings.ts";
import { batches, messageOf, visible } from "./text.ts";

const SCOPES: Scope[] = ["session", "project", "global"];

/** What fits in a dialog on a terminal of 80 by 24. */
const [WIDTH, PAGE] = [70, 9];

const RULE_KEYS: [string, string][] = [
  ["Allow reading a path", "filesystem.allowRead"],
  ["Allow writing a path", "filesystem.allowWrite"],
  ["Allow a domain", "network.allowedDomains"],
  ["Deny reading a path", "filesystem.denyRead"],
  ["Deny writing a path", "filesystem.denyWrite"],
  ["Deny a domain", "network.deniedDomains"],
];

type Action = () => Promise<void>;

function fill(label: string, values: string[]): string[] {
  const lines = [];
  let line = "";
  for (const value of values) {
    if (line && `${label}${line}  ${value}`.length > WIDTH) {
      lines.push(label + line);
      line = "";
    }
    line += line ? `  ${value}` : ` ${value}`;
  }
  return [...lines, label + line];
}

function layerLines({ name, settings, withheld }: Layer): string[] {
  const keys = new Set(settings.map(({ key }) => key));
  const valuesOf = (wanted: string) => settings.filter(({ key }) => key === wanted);
  const lines = [...keys].flatMap((key) => {
    const values = valuesOf(key).map(({ value }) => String(value));
    return fill(`${key.replace(/^(filesystem|network)\./, "")}:`, values);
  });
  lines.push(...withheld.map((setting) => `not approved: ${describe(setting)}`));
  return lines.length ? [`[${name}]`, ...lines.map(visible)] : [];
}

class Menu {
  private readonly sandbox: Sandbox;

  constructor(sandbox: Sandbox) {
    this.sandbox = sandbox;
  }

  private async pick<T>(title: string, items: [string, T][], lines: string[] = []) {
    const choices = items.map(([label]) => label);
    const chosen = await this.sandbox.ui.select({ title, lines, choices, urgent: false });
    return items.find(([label]) => label === chosen)?.[1];
  }

  /** For a choice that changes the policy, which an Enter too many must not make. */
  private decide<T>(title: string, items: [string, T][], lines: string[] = []) {
    return this.pick<T | undefined>(title, [["Cancel", undefined], ...items], lines);
  }

  /** A malformed file must not keep the user from the switch. */
  private layers(): Layer[] {
    try {
      return this.sandbox.config.layers();
    } catch {
      return [];
    }
  }

  async open(): Promise<void> {
    const { badge, problem, host } = this.sandbox;
    const files = [`Global: ${host.globalConfig}`, `Project: ${host.projectConfig}`].map(visible);
    const action = await this.pick(badge, this.actions(), problem ? [problem, ...files] : files);
    await action?.();
  }

  private actions(): [string, Action][] {
    const layers = this.layers();
    const settings = layers.flatMap((layer) => layer.settings);
    const withheld = layers.flatMap((layer) => layer.withheld);
    const off = this.sandbox.config.switchedOff() || valueOf(settings, "enabled") === false;
    const open = isOpen(settings);
    const actions: [string, Action][] = [
      ["Show the policy", () => this.show(layers)],
      [`Turn the sandbox ${off ? "on" : "off"}`, () => this.set({ key: "enabled", value: off })],
      [
        open ? "Send the network through the proxy" : "Open the network",
        () => this.set({ key: "network.allowNetwork", value: !open }),
      ],
      ["Add a rule", () => this.addRule()],
      ["Remove a rule", () => this.removeRule(layers)],
    ];
    if (!withheld.length) return actions;
    return [...actions, ["Review the project's settings", () => this.sandbox.review(withheld)]];
  }

  private async show(layers: Layer[]): Promise<void> {
    const granted = [...this.sandbox.sessionTargets].map((id) => `approved: ${visible(id)}`);
    const always = "Never writable: sandbox settings, the agents' plugins and settings, git hooks.";
    const pages = batches([...granted, ...layers.toReversed().flatMap(layerLines), always], PAGE);
    for (const [index, lines] of pages.entries()) {
      const more: [string, boolean][] = index + 1 < pages.length ? [["Next page", true]] : [];
      const title = `The policy, highest rank first (${index + 1}/${pages.length})`;
      if (!(await this.pick(title, [...more, ["Close", false]], lines))) return;
    }
  }

  private async set(setting: Setting): Promise<void> {
    const labels = scopeLabels(this.sandbox.host);
    const scopes = SCOPES.map((scope): [string, Scope] => [`Set ${labels[scope]}`, scope]);
    const scope = await this.decide("Where does this apply?", scopes, [visible(describe(setting))]);
    if (!scope) return;
    await this.sandbox.config.add(scope, [setting]);
    this.sandbox.ui.notify(`Set ${labels[scope]}: ${visible(describe(setting))}`, "info");
  }

  private async addRule(): Promise<void> {
    const key = await this.pick("Add a rule", RULE_KEYS);
    const value = key && (await this.sandbox.ui.input(`New entry for ${key}`))?.trim();
    if (!key || !value) return;
    // A bad entry, once saved, would block every call.
    const rules = await this.sandbox.rules();
    if (!rules) throw new Error("Turn the sandbox on first, so that the rule can be checked.");
    await rules.landstrip.validate(policyOf([...rules.settings, { key, value }]));
    await this.set({ key, value });
  }

  private async removeRule(layers: Layer[]): Promise<void> {
    const { config, sessionTargets, ui } = this.sandbox;
    const saved = SCOPES.flatMap((scope) => {
      const settings = layers.find(({ name }) => name === scope)?.settings ?? [];
      return settings.map((setting): [string, () => unknown] => [
        `${scope}: ${visible(describe(setting))}`,
        () => config.remove(scope, setting),
      ]);
    });
    const granted = [...sessionTargets].map((id): [string, () => unknown] => [
      `session: ${visible(id)}`,
      () => sessionTargets.delete(id),
    ]);
    const removals = [...granted, ...saved];
    if (removals.length) await (await this.decide("Remove a rule", removals))?.();
    else ui.notify("There are only the defaults, which stay.", "info");
  }
}

export async function openMenu(sandbox: Sandbox): Promise<void> {
  await sandbox.refresh();
  try {
    await sandbox.inTurn(() => new Menu(sandbox).open());
  } catch (error) {
    sandbox.ui.notify(visible(messageOf(error)), "error");
  }
  await sandbox.refresh();
}
