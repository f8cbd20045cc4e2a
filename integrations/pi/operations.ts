/** Pi's shell backend, with the command confined and a query socket on descriptor 3. */
import { type ChildProcess, spawn } from "node:child_process";
import { Socket } from "node:net";
import { constants } from "node:os";
import { delimiter, join } from "node:path";

import * as agent from "@earendil-works/pi-coding-agent";

import type { Command, Confinement, Shell } from "../core/shell.ts";
import type { PiUi } from "./ui.ts";

type Options = Parameters<agent.BashOperations["exec"]>[2];

const TICK_MS = 100;

function killGroup(child: ChildProcess): void {
  try {
    if (child.pid && process.platform !== "win32") process.kill(-child.pid, "SIGKILL");
  } catch {
    // It has ended already.
  }
  child.kill("SIGKILL");
}

/** What Pi gives a typed command: its own downloads of rg and fd come first. */
function typedEnvironment(): NodeJS.ProcessEnv {
  const PATH = [join(agent.getAgentDir(), "bin"), process.env.PATH].join(delimiter);
  return { ...process.env, PATH };
}

function start(text: string, confinement: Confinement, shellPath?: string, given?: Options["env"]) {
  const { shell, args, commandTransport = "argv" } = agent.getShellConfig(shellPath);
  if (commandTransport === "stdin") throw new Error(`The sandbox cannot confine ${shell}.`);
  const env = { ...(given ?? typedEnvironment()) };
  if (commandTransport === "env") env[agent.SHELL_COMMAND_ENV_VAR] = text;
  const [binary = "", ...words] = [...confinement.prefix, shell, ...args];
  return spawn(binary, commandTransport === "env" ? words : [...words, text], {
    cwd: confinement.cwd,
    env,
    detached: process.platform !== "win32",
    windowsHide: true,
    stdio: ["ignore", "pipe", "pipe", ...(confinement.queries ? (["pipe"] as const) : [])],
  });
}

/** Ends with the output, or once that falls silent: a background job may keep the pipes open. */
function finished(child: ChildProcess, onData: Options["onData"]): Promise<number> {
  const pipes = [child.stdout, child.stderr].flatMap((pipe) => pipe ?? []);
  return new Promise((resolve, reject) => {
    let silence: NodeJS.Timeout | undefined;
    let status: number | undefined;
    const finish = () => {
      if (status === undefined) return;
      clearTimeout(silence);
      // Closing them would kill a server in the background as soon as it printed a line.
      for (const pipe of pipes) {
        pipe.removeAllListeners("data").resume();
        if (pipe instanceof Socket) pipe.unref();
      }
      resolve(status);
    };
    const finishIfDrained = () => pipes.every((pipe) => pipe.readableEnded) && finish();
    for (const pipe of pipes) {
      pipe.on("data", onData).on("data", () => silence?.refresh());
      pipe.on("end", finishIfDrained);
    }
    child.on("error", reject).on("exit", (code, signal) => {
      status = code ?? 128 + (signal ? constants.signals[signal] : 0);
      silence = setTimeout(() => setImmediate(finish), TICK_MS);
      finishIfDrained();
    });
  });
}

export class Commands {
  private readonly shell: Shell;
  private readonly ui: PiUi;
  private readonly running = new Set<ChildProcess>();

  constructor(shell: Shell, ui: PiUi) {
    this.shell = shell;
    this.ui = ui;
  }

  /** `command.text` is what the user is shown; Pi adds its shellCommandPrefix to what is run. */
  operations(command: Omit<Command, "cwd">, shellPath?: string): agent.BashOperations {
    return {
      exec: async (text, cwd, options) => {
        const confinement = await this.shell.confine({ ...command, cwd }, options.signal);
        if (!confinement) {
          return agent.createLocalBashOperations({ shellPath }).exec(text, cwd, options);
        }
        try {
          if (options.signal?.aborted) throw new Error("aborted");
          const child = start(text, confinement, shellPath, options.env);
          const socket = child.stdio[3] as Socket | undefined;
          if (socket) confinement.serve(socket.unref());
          else child.once("exit", () => confinement.release());
          return { exitCode: await this.supervise(child, options) };
        } catch (error) {
          confinement.release();
          throw error;
        }
      },
    };
  }

  private async supervise(child: ChildProcess, { onData, signal, timeout }: Options) {
    const kill = () => killGroup(child);
    let left = timeout && timeout > 0 ? timeout * 1000 : Infinity;
    // The time that the user takes to answer is not the command's.
    const clock = setInterval(() => {
      if (!this.ui.asking) left -= TICK_MS;
      if (left <= 0) kill();
    }, TICK_MS);
    signal?.addEventListener("abort", kill);
    this.running.add(child);
    try {
      const status = await finished(child, onData);
      if (signal?.aborted) throw new Error("aborted");
      if (left <= 0) throw new Error(`timeout:${String(timeout)}`);
      return status;
    } finally {
      clearInterval(clock);
      signal?.removeEventListener("abort", kill);
      this.running.delete(child);
    }
  }

  stop(): void {
    for (const child of this.running) killGroup(child);
  }
}
