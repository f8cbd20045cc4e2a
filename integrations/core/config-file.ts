/** sandbox.json, read and changed in place so that comments and layout survive a saved grant. */
import {
  applyEdits,
  findNodeAtLocation,
  modify,
  parse,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";

import {
  includes,
  isList,
  isRecord,
  itemOf,
  keyPath,
  listItems,
  type Setting,
  settingsOfItem,
} from "./settings.ts";

const formattingOptions = { insertSpaces: true, tabSize: 2 };

export function parseConfig(text: string): unknown {
  const errors: ParseError[] = [];
  const document: unknown = parse(text, errors, { allowTrailingComma: true });
  if (!errors[0]) return document;
  const lines = text.slice(0, errors[0].offset).split("\n");
  const column = (lines.at(-1)?.length ?? 0) + 1;
  const problem = printParseErrorCode(errors[0].error).replace(/\B[A-Z]/g, " $&");
  throw new Error(`line ${lines.length}, column ${column}: ${problem.toLowerCase()}`);
}

/** For validation, which must not open the files that a stranger names. Every line stays put. */
export function withoutExtends(text: string): string {
  const tree = parseTree(text, [], { allowTrailingComma: true });
  const node = tree && findNodeAtLocation(tree, ["extends"]);
  if (!node) return text;
  const { offset, length } = node;
  const content = `[]${text.slice(offset, offset + length).replace(/[^\n]/g, "")}`;
  return applyEdits(text, [{ offset, length, content }]);
}

function valueAt(text: string, path: string[]): unknown {
  const descend = (value: unknown, name: string) => (isRecord(value) ? value[name] : undefined);
  return path.reduce(descend, parseConfig(text));
}

function put(text: string, path: (string | number)[], value: unknown): string {
  const edited = applyEdits(text, modify(text, path, value, { formattingOptions }));
  parseConfig(edited);
  return edited;
}

function isItem(setting: Setting, item: unknown): boolean {
  return includes(settingsOfItem(setting.key, item), setting);
}

export function withSetting(original: string, setting: Setting): string {
  const { key } = setting;
  const path = keyPath(key);
  const section = path.slice(0, 1);
  const text = valueAt(original, section) === null ? put(original, section, undefined) : original;
  if (!isList(key)) return put(text, path, itemOf(setting));
  const list = valueAt(text, path);
  if (listItems(list).some((item) => isItem(setting, item))) return text;
  if (Array.isArray(list)) return put(text, [...path, -1], itemOf(setting));
  return put(text, path, [...listItems(list), itemOf(setting)]);
}

export function withoutSetting(text: string, setting: Setting): string {
  const { key } = setting;
  const path = keyPath(key);
  if (!isList(key)) return put(text, path, undefined);
  const others = listItems(valueAt(text, path)).filter((item) => !isItem(setting, item));
  return put(text, path, others);
}
