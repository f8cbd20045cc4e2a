/** The layers of one agent's configuration. The files are read afresh for every call. */
import { existsSync, realpathSync } from "node:fs";
import { dirname, sep } from "node:path";

import { approvedSettings, changeApprovals } from "./approvals.ts";
import { parseConfig, withoutExtends, withoutSetting, withSetting } from "./config-file.ts";
import { defaults } from "./defaults.ts";
import type { Host } from "./host.ts";
import { expandHome, UNRESOLVED, withPlaces } from "./places.ts";
import { includes, isList, type Setting, settingsOf, tightens } from "./settings.ts";
import { exclusively, readText, writeAtomically } from "./state.ts";
import { isExact, messageOf } from "./text.ts";

export type Scope = "session" | "project" | "global";

export interface Layer {
  name: "defaults" | "options" | "flag" | Scope;
  /** What the user wrote and where, for the binary to validate. */
  source?: { label: string; text: string };
  settings: Setting[];
  /** Loosening settings that came with the project, and wait for the user's approval. */
  withheld: Setting[];
}

/** The binary gets the merged policy from elsewhere, so an extended file keeps its folder. */
function anchored(setting: Setting, folder: string): Setting {
  const name = String(setting.value);
  if (setting.key !== "extends" || !/[./\\]/.test(name)) return setting;
  return { ...setting, value: expandHome(name), base: folder };
}

function loadLayer(
  name: Layer["name"],
  label: string,
  folder: string,
  read: () => string | undefined,
): Layer {
  try {
    const text = read();
    if (text === undefined) return { name, settings: [], withheld: [] };
    const settings = settingsOf(parseConfig(text)).map((setting) => anchored(setting, folder));
    return { name, source: { label, text: withoutExtends(text) }, settings, withheld: [] };
  } catch (cause) {
    throw new Error(`${label}: ${messageOf(cause)}`, { cause });
  }
}

function loadFile(name: Scope, path: string): Layer {
  return loadLayer(name, path, dirname(path), () => readText(path));
}

function realLocation(path: string): string {
  return existsSync(path) ? realpathSync(path) : path;
}

function isApproved(setting: Setting, approved: Setting[]): boolean {
  const forThatPlace = approved.filter(({ leadsTo }) => leadsTo === setting.leadsTo);
  return setting.leadsTo !== UNRESOLVED && includes(forThatPlace, setting);
}

export class Config {
  private readonly host: Host;
  private session: Setting[] = [];

  constructor(host: Host) {
    this.host = host;
  }

  /** In order of rank, lowest first. Throws if one is malformed. */
  layers(): Layer[] {
    const { globalConfig, projectConfig, options, disabled } = this.host;
    const plain = (name: Layer["name"], settings: Setting[]) => ({ name, settings, withheld: [] });
    const fromOptions = loadLayer("options", "the plugin's options", this.host.project, () => {
      return options && JSON.stringify(options.document, null, 2);
    });
    return [
      plain("defaults", defaults(this.host)),
      loadFile("global", globalConfig),
      this.vetted(loadFile("project", projectConfig)),
      options?.trusted ? fromOptions : this.vetted(fromOptions),
      plain("flag", disabled ? [{ key: "enabled", value: false }] : []),
      plain("session", this.session),
    ];
  }

  /** Whether the user's own say-so turns the sandbox off, whatever state the files are in. */
  switchedOff(): boolean {
    const switched = this.session.find((setting) => setting.key === "enabled");
    return switched ? !switched.value : this.host.disabled === true;
  }

  private vetted(layer: Layer): Layer {
    if (layer.settings.every(tightens)) return layer;
    const approved = approvedSettings(this.host.project);
    const applies = (setting: Setting) => tightens(setting) || isApproved(setting, approved);
    const settings = withPlaces(layer.settings, this.host.project);
    const withheld = settings.filter((setting) => !applies(setting));
    return { ...layer, settings: settings.filter(applies), withheld };
  }

  approve(settings: Setting[]): Promise<void> {
    return exclusively(() => changeApprovals(this.host.project, settings, []));
  }

  async add(scope: Scope, settings: Setting[]): Promise<void> {
    if (scope !== "session") {
      await exclusively(() => {
        this.edit(scope, (text) => settings.reduce(withSetting, text));
        // Only these: saving a grant must not approve whatever else the file came with.
        if (scope === "project") changeApprovals(this.host.project, settings, []);
      });
    }
    const switches = settings.map(({ key }) => key).filter((key) => !isList(key));
    const outdated = (old: Setting) => switches.includes(old.key) || includes(settings, old);
    this.session = this.session.filter((old) => !outdated(old));
    if (scope === "session") this.session.push(...settings);
  }

  async remove(scope: Scope, setting: Setting): Promise<void> {
    if (scope === "session") {
      this.session = this.session.filter((old) => !includes([setting], old));
      return;
    }
    await exclusively(() => {
      this.edit(scope, (text) => withoutSetting(text, setting));
      if (scope === "project") changeApprovals(this.host.project, [], [setting]);
    });
  }

  private edit(scope: "project" | "global", change: (text: string) => string): void {
    const path = scope === "global" ? realLocation(this.host.globalConfig) : this.projectFile();
    writeAtomically(path, change(readText(path) ?? "{}\n"));
  }

  /** A cloned symlink could otherwise steer a save at any file of the user's. */
  private projectFile(): string {
    const { project, projectConfig } = this.host;
    const inside = project.endsWith(sep) ? project : project + sep;
    const real = [dirname(projectConfig), projectConfig].map(realLocation);
    if (!real.every((path) => path.startsWith(inside) && isExact(path))) {
      throw new Error(`${projectConfig} leads outside the project`);
    }
    return realLocation(projectConfig);
  }
}
