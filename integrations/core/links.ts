/** A protected folder protects the symlinks in it, but not the code that they lead to. */
import { type Dirent, readdirSync, statSync } from "node:fs";
import { basename, join } from "node:path";

const CODE_FOLDER = /^(extensions|plugins?|tools?|hooks|\.husky)$/;
const SETTINGS_FILE = /\.jsonc?$/;

/** Deep enough for extensions/NAME/src/index.ts. This runs for every call. */
const DEPTH = 3;

function listing(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    // A file, or a folder that the host cannot load from either.
    return [];
  }
}

/** A hook is turned off with a link to /dev/null, which must stay writable. */
function isDevice(path: string): boolean {
  try {
    return statSync(path).isCharacterDevice();
  } catch {
    return false;
  }
}

function linksAt(folder: string, entry: Dirent, depth: number): string[] {
  const path = join(folder, entry.name);
  const own = entry.isSymbolicLink() && !isDevice(path) ? [path] : [];
  if (depth === 0 || entry.isFile() || entry.name === "node_modules") return own;
  return [...own, ...listing(path).flatMap((inner) => linksAt(path, inner, depth - 1))];
}

/** The links that a host or git would load through this folder. The binary follows them. */
export function linkedCode(folder: string): string[] {
  const all = CODE_FOLDER.test(basename(folder));
  return listing(folder)
    .filter(({ name }) => all || CODE_FOLDER.test(name) || SETTINGS_FILE.test(name))
    .flatMap((entry) => linksAt(folder, entry, DEPTH));
}
