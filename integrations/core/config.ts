/** The layers of one agent's configuration. The files are read afresh for every call. */
import { existsSync, realpathSync } from "node:fs";
import { dirname, sep } from "node:path";

import { parseConfig, withoutExtends, withoutSetting, withSetting } from "./config-file.ts";
import { defaults } from "./defaults.ts";
import type { Host } from "./host.ts";
import { type Request, review } from "./project.ts";
import { entries, includes, isList, type Setting, settingsOf } from "./settings.ts";
import { exclusively, expandHome, readText, writeAtomically } from "./state.ts";
import { isExact, literal, messageOf } from "./text.ts";

export type Scope = "session" | "project" | "global";

export interface Layer {
  name: "defaults" | "landstrip.yaml" | "options" | "flag" | Scope;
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

function realLocation(path: string): string {
  return existsSync(path) ? realpathSync(path) : path;
}

function reviewed(name: Layer["name"], requests: Request[]): Layer {
  const settings = requests
    .filter(({ applies, isFile }) => applies && !isFile)
    .map(({ setting, fromHere }): Setting => {
      return { ...setting, value: fromHere ?? setting.value, cloned: true };
    });
  const withheld = requests.filter(({ applies }) => !applies).map(({ setting }) => setting);
  return { name, settings, withheld };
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
    const { requests, files } = review(this.host);
    const from = (file: string) => requests.filter((request) => request.file === file);
    const found = requests.filter(({ file }) => file !== projectConfig && file !== "-");
    const inUse = entries("filesystem.denyWriteAlways", files.map(literal));
    const ownOptions = () => JSON.stringify(options?.document, null, 2);
    return [
      plain("defaults", [...defaults(this.host), ...inUse]),
      loadLayer("global", globalConfig, dirname(globalConfig), () => readText(globalConfig)),
      reviewed("landstrip.yaml", found),
      reviewed("project", from(projectConfig)),
      options?.trusted
        ? loadLayer("options", "the plugin's options", this.host.project, ownOptions)
        : reviewed("options", from("-")),
      plain("flag", disabled ? [{ key: "enabled", value: false }] : []),
      plain("session", this.session),
    ];
  }

  /** Whether the user's own say-so turns the sandbox off, whatever state the files are in. */
  switchedOff(): boolean {
    const switched = this.session.find((setting) => setting.key === "enabled");
    return switched ? !switched.value : this.host.disabled === true;
  }

  /** Only for the place that was shown, and only what the project's files still ask for. */
  private decide(option: "--approve" | "--revoke", settings: Setting[]): void {
    const named = review(this.host).requests.filter(({ setting }) => {
      return includes(settings.filter(({ leadsTo }) => leadsTo === setting.leadsTo), setting);
    });
    if (named.length) review(this.host, named.flatMap(({ id }) => [option, id]));
  }

  approve(settings: Setting[]): Promise<void> {
    return exclusively(() => this.decide("--approve", settings));
  }

  async add(scope: Scope, settings: Setting[]): Promise<void> {
    if (scope !== "session") {
      await exclusively(() => {
        this.edit(scope, (text) => settings.reduce(withSetting, text));
        // Only these: saving a grant must not approve whatever else the file came with.
        if (scope === "project") this.decide("--approve", settings);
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
      if (scope === "project") this.decide("--revoke", [setting]);
      this.edit(scope, (text) => withoutSetting(text, setting));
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
