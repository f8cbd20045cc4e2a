#!/usr/bin/env node
import { spawn, type StdioOptions } from "node:child_process";
import { constants } from "node:os";

import { binaryPath } from "./binary.ts";

const FORWARDED = ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2"] as const;
const DESCRIPTOR_LIMIT = 1024;

/** Node passes a child only the descriptors that it is told to. */
function namedDescriptors(args: string[]): number[] {
  const end = args.indexOf("--");
  const words = (end < 0 ? args : args.slice(0, end)).flatMap((word) => word.split("="));
  return words
    .filter((_, index) => /^--(trap|trap-fd|inherit)$/.test(words[index - 1] ?? ""))
    .flatMap((list) => list.split(",").map(Number))
    .filter((fd) => Number.isInteger(fd) && fd > 2 && fd < DESCRIPTOR_LIMIT);
}

function descriptors(args: string[]): StdioOptions {
  const passed = [0, 1, 2, ...namedDescriptors(args)];
  const length = Math.max(...passed) + 1;
  return Array.from({ length }, (_, fd) => (passed.includes(fd) ? fd : "ignore"));
}

function fail(error: unknown): never {
  console.error(`landstrip: ${error instanceof Error ? error.message : String(error)}`);
  process.exit(1);
}

function endLike(code: number | null, signal: NodeJS.Signals | null): void {
  process.exitCode = signal ? 128 + constants.signals[signal] : (code ?? 1);
  if (!signal) return;
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
}

try {
  const args = process.argv.slice(2);
  const child = spawn(binaryPath(), args, { stdio: descriptors(args) });
  for (const signal of FORWARDED) process.on(signal, () => child.kill(signal));
  child.on("error", fail).on("exit", endLike);
} catch (error) {
  fail(error);
}
