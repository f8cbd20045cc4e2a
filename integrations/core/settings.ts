/**
 * A configuration as a flat list of settings, one for each scalar or list entry. Layers then merge
 * by concatenation, and a project's settings can be approved one by one.
 */
import { resolve } from "node:path";

import schema from "./policy.schema.json" with { type: "json" };

export type Value = string | number | boolean;

export interface Setting {
  /** "enabled", "filesystem.allowRead", "environment.set.NAME" */
  key: string;
  value: Value;
  /** The value is a path in which no character is a wildcard. */
  literal?: true;
  /** The value is the JSON text of an object, which is merged and approved as a whole. */
  record?: true;
  /** For a file in `extends`: the folder that its path starts at. */
  base?: string;
  /** For a project's path that is not where it is spelled. Its approval is for this place. */
  leadsTo?: string;
  /** It came with the project. */
  cloned?: true;
}

export type Policy = Record<string, unknown>;

/** What the schema says about one key. The build writes it from the compiler's table of keys. */
interface KeyFacts {
  /** The definition of its type. */
  allOf?: { $ref: string }[];
  "x-list"?: boolean;
}

const TOP_LEVEL = schema.properties as Record<
  string,
  KeyFacts & { properties?: Record<string, KeyFacts> }
>;

const POLICY_SECTIONS = Object.keys(TOP_LEVEL).filter((name) => TOP_LEVEL[name]?.properties);

const KEYS = new Map<string, KeyFacts>([
  ["enabled", {}],
  ["extends", { "x-list": true }],
]);
for (const [name, facts] of Object.entries(TOP_LEVEL)) {
  if (facts.allOf) KEYS.set(name, facts);
}
const TOP_LEVEL_KEYS = [...KEYS.keys()];
for (const section of POLICY_SECTIONS) {
  for (const [name, facts] of Object.entries(TOP_LEVEL[section]?.properties ?? {})) {
    KEYS.set(`${section}.${name}`, facts);
  }
}

/** "paths", "records", "switch" and so on. */
function typeOf(key: string): string | undefined {
  return KEYS.get(key)?.allOf?.[0]?.$ref.split("/").at(-1);
}

export function isList(key: string): boolean {
  const parent = keyPath(key).slice(0, -1).join(".");
  return KEYS.get(key)?.["x-list"] === true || typeOf(parent) === "lists";
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function includes(settings: Setting[], { key, value, literal }: Setting): boolean {
  return settings.some(
    (other) => other.key === key && other.value === value && other.literal === literal,
  );
}

/** A list's entry as a file holds it. */
export function itemOf({ value, literal, record }: Setting): unknown {
  if (record) return JSON.parse(String(value));
  return literal ? { path: value, literal } : value;
}

/** The reverse: one setting, or none for what the binary would refuse. */
export function settingsOfItem(key: string, item: unknown): Setting[] {
  if (isRecord(item) && typeOf(key)?.startsWith("record")) {
    return [{ key, value: JSON.stringify(item), record: true }];
  }
  if (isRecord(item) && typeof item.path === "string" && item.literal === true) {
    return [{ key, value: item.path, literal: true }];
  }
  const plain = typeof item === "string" || typeof item === "number" || typeof item === "boolean";
  return plain ? [{ key, value: item }] : [];
}

export function describe({ key, value, leadsTo }: Setting): string {
  return `${key}: ${String(value)}${leadsTo ? `, which leads to ${leadsTo}` : ""}`;
}

export function entries(key: string, values: string[]): Setting[] {
  return values.map((value) => ({ key, value }));
}

/** What follows a key of the schema is a name of the user's, which can hold dots. */
export function keyPath(key: string): string[] {
  const parts = key.split(".");
  const own = parts.splice(0, TOP_LEVEL_KEYS.includes(parts[0] ?? "") ? 1 : 2);
  return parts.length ? [...own, parts.join(".")] : own;
}

/** A list may also be written as a string with one entry a line. */
export function listItems(value: unknown): unknown[] {
  if (Array.isArray(value)) return value;
  if (typeof value !== "string") return [];
  return value.split("\n").flatMap((line) => line.trim() || []);
}

function flatten(key: string, value: unknown): Setting[] {
  if (isRecord(value) && typeOf(key) !== "record") {
    return Object.entries(value).flatMap(([name, inner]) => flatten(`${key}.${name}`, inner));
  }
  return (isList(key) ? listItems(value) : [value]).flatMap((item) => settingsOfItem(key, item));
}

/** Types are the binary's to check, except those of the keys that it is not shown as written. */
export function settingsOf(document: unknown): Setting[] {
  if (!isRecord(document)) throw new Error("the configuration must be an object");
  if (typeof (document.enabled ?? true) !== "boolean") {
    throw new Error("enabled must be true or false");
  }
  if (![document.extends ?? []].flat().every((name) => typeof name === "string")) {
    throw new Error("extends must be a name or a list of names");
  }
  return [...TOP_LEVEL_KEYS, ...POLICY_SECTIONS].flatMap((key) => flatten(key, document[key]));
}

export function valueOf(settings: Setting[], key: string): Value | undefined {
  return settings.findLast((setting) => setting.key === key)?.value;
}

const DENIAL = /^filesystem\.(deny(Read|Write)(Always)?|hideContent|guardFiles)$/;

function place(policy: Policy, setting: Setting): void {
  const { key, value, base } = setting;
  const item = base ? resolve(base, String(value)) : itemOf(setting);
  const path = keyPath(key);
  const name = path.pop() ?? key;
  // A project's denial needs no approval, so the binary must not take it for the user's word.
  if (setting.cloned && DENIAL.test(key)) path[0] = "projectFilesystem";
  let parent = policy;
  for (const step of path) parent = (parent[step] ??= Object.create(null)) as Policy;
  if (isList(key)) ((parent[name] ??= []) as unknown[]).push(item);
  else parent[name] = item;
}

/** Lists unite, and a later scalar wins. */
export function policyOf(settings: Setting[]): Policy {
  const policy: Policy = {};
  for (const setting of settings) {
    if (setting.key !== "enabled") place(policy, setting);
  }
  return policy;
}
