/** The extensions' own files. Commands can neither read nor write the folder that holds them. */
import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const FILE_LIMIT = 8 << 20;
const STALE_LOCK_MS = 10_000;

export function xdgFolder(variable: string, beneathHome: string): string {
  const folder = process.env[variable];
  return folder && isAbsolute(folder) ? folder : join(homedir(), beneathHome);
}

export function expandHome(path: string): string {
  return /^~([/\\]|$)/.test(path) ? join(homedir(), path.slice(1)) : path;
}

export function stateFolder(): string {
  return join(xdgFolder("XDG_STATE_HOME", ".local/state"), "landstrip");
}

export function privateFolder(name: string): string {
  const folder = join(stateFolder(), name);
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
  return folder;
}

function hasCode(error: unknown, code: string): boolean {
  return (error as NodeJS.ErrnoException).code === code;
}

/** Undefined if there is no such file. A cloned link to a FIFO or a device must not hang us. */
export function readText(path: string): string | undefined {
  if (!fs.lstatSync(path, { throwIfNoEntry: false })) return undefined;
  const status = fs.statSync(path);
  if (!status.isFile() || status.size > FILE_LIMIT) {
    throw new Error("it must be a regular file of at most 8 MiB");
  }
  const bytes = fs.readFileSync(path);
  const mark = bytes.subarray(0, 2).toString("hex");
  if (mark === "feff") bytes.swap16();
  const encoding = mark === "feff" || mark === "fffe" ? "utf-16le" : "utf-8";
  return new TextDecoder(encoding, { fatal: true }).decode(bytes);
}

export function writeAtomically(path: string, text: string): void {
  fs.mkdirSync(dirname(path), { recursive: true });
  const mode = fs.statSync(path, { throwIfNoEntry: false })?.mode ?? 0o666;
  const temporary = `${path}.${randomUUID()}`;
  try {
    fs.writeFileSync(temporary, text, { flag: "wx", mode, flush: true });
    fs.renameSync(temporary, path);
  } finally {
    fs.rmSync(temporary, { force: true });
  }
}

function tryLock(lock: string): boolean {
  try {
    fs.mkdirSync(lock);
    return true;
  } catch (error) {
    if (!hasCode(error, "EEXIST")) throw error;
    const taken = fs.statSync(lock, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Math.abs(Date.now() - taken) > STALE_LOCK_MS) remove(lock);
    return false;
  }
}

/** Two agents that save at the same moment must both keep their change. */
export async function exclusively(change: () => void): Promise<void> {
  const lock = join(privateFolder("."), "lock");
  while (!tryLock(lock)) await sleep(20);
  try {
    change();
  } finally {
    remove(lock);
  }
}

export function remove(path: string): void {
  fs.rmSync(path, { recursive: true, force: true });
}

/** A file in a folder of its own, which the caller removes with `discard`. */
export function scratchFile(name: string, text: string, mode = 0o600): string {
  const path = join(fs.mkdtempSync(join(privateFolder("run"), `${process.pid}-`)), name);
  fs.writeFileSync(path, text, { mode });
  return path;
}

export function discard(scratch: string): void {
  remove(dirname(scratch));
}

/** Removes the scratch files of agents that ended without doing so. */
export function sweep(): void {
  const folder = privateFolder("run");
  for (const name of fs.readdirSync(folder)) {
    try {
      process.kill(parseInt(name), 0);
    } catch (error) {
      if (hasCode(error, "ESRCH")) remove(join(folder, name));
    }
  }
}
