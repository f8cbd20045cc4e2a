import { accessSync, constants, existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, isAbsolute, join } from "node:path";
import { fileURLToPath } from "node:url";

const PLATFORMS = ["darwin-arm64", "darwin-x64", "linux-arm64", "linux-x64", "win32-x64"];

/** The package that holds the programs for a platform. Throws if there is none. */
export function packageName(
  platform: string = process.platform,
  arch: string = process.arch,
): string {
  const name = `${platform}-${arch}`;
  if (!PLATFORMS.includes(name)) {
    throw new Error(`landstrip does not support ${name}; it runs on ${PLATFORMS.join(", ")}`);
  }
  return `@landstrip/landstrip-${name}`;
}

function packagedBinary(platform: string, arch: string): string {
  const name = packageName(platform, arch);
  try {
    const manifest = createRequire(import.meta.url).resolve(`${name}/package.json`);
    return join(dirname(manifest), "bin", platform === "win32" ? "landstrip.exe" : "landstrip");
  } catch (cause) {
    const remedy = `install the tarball of ${name} beside this package, or set LANDSTRIP_BINARY`;
    throw new Error(`the landstrip binary is missing: ${remedy}`, { cause });
  }
}

function chosenBinary(): string | undefined {
  const path = process.env.LANDSTRIP_BINARY;
  if (!path) return undefined;
  // A relative one would name a file in whichever folder is being sandboxed.
  if (!isAbsolute(path)) throw new Error(`LANDSTRIP_BINARY must be an absolute path, not ${path}`);
  return path;
}

/** An install from the source builds the programs beside this file. */
function builtBinary(): string | undefined {
  const path = fileURLToPath(new URL("bin/landstrip", import.meta.url));
  return existsSync(path) ? path : undefined;
}

/** The absolute path of `landstrip`: $LANDSTRIP_BINARY, or else the one installed with this. */
export function binaryPath(
  platform: string = process.platform,
  arch: string = process.arch,
): string {
  const native = platform === process.platform && arch === process.arch;
  const own = native ? (chosenBinary() ?? builtBinary()) : undefined;
  const path = own ?? packagedBinary(platform, arch);
  try {
    accessSync(path, constants.X_OK);
  } catch (cause) {
    throw new Error(`the landstrip binary is missing or not executable: ${path}`, { cause });
  }
  return path;
}
