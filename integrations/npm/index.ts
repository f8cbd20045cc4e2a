export { binaryPath, packageName } from "./binary.ts";
export * from "./traps.ts";
