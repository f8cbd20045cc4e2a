/**
 * If a plugin throws while it loads, OpenCode carries on without it. So all that can fail happens
 * inside a hook, and until it has succeeded every hook refuses.
 */
import { accessSync, constants } from "node:fs";

import type {
  Hooks,
  PluginInput,
  PluginModule,
  PluginOptions,
  ToolDefinition,
} from "@opencode-ai/plugin";

import { openMenu } from "../core/menu.ts";
import { RETRY_TOOL } from "../core/retry.ts";
import { Sandbox } from "../core/sandbox.ts";
import { isRecord } from "../core/settings.ts";
import { Shell } from "../core/shell.ts";
import { messageOf } from "../core/text.ts";
import { openUndo } from "../core/undo.ts";
import { Conversations } from "./conversations.ts";
import { FileTools } from "./files.ts";
import { describeHost, type MergedConfig } from "./host.ts";
import { CALL_VARIABLE, Launcher } from "./launcher.ts";
import { RemoteUi } from "./remote-ui.ts";

type Args = Record<string, unknown>;

interface Running {
  config: MergedConfig;
  sandbox: Sandbox;
  shell: Shell;
  files: FileTools;
  launcher: Launcher;
}

/** The sandbox asks about outside paths itself. What the user has set for them still holds. */
function leaveOutsidePathsToSandbox(config: MergedConfig): void {
  const permission: unknown = config.permission ?? {};
  if (!isRecord(permission) || "*" in permission || "external_directory" in permission) return;
  config.permission = { external_directory: "allow", ...config.permission };
}

/**
 * OpenCode starts these itself, from the project's own packages and settings, and gives a plugin no
 * way to confine them. Returns the names of those that were on.
 */
function turnOffProjectTools(config: MergedConfig): string[] {
  const wereOn = [config.formatter && "formatters", config.lsp && "language servers"];
  Object.assign(config, { formatter: false, lsp: false });
  return wereOn.filter((name) => typeof name === "string");
}

class Plugin {
  readonly conversations = new Conversations();
  private readonly input: PluginInput;
  private readonly options: PluginOptions | undefined;
  private ui: RemoteUi | undefined;
  private running: Running | undefined;
  private problem = "OpenCode has not handed over its configuration";

  constructor(input: PluginInput, options: PluginOptions | undefined) {
    this.input = input;
    this.options = options;
  }

  async start(config: MergedConfig): Promise<void> {
    const { shell } = config;
    // Command templates run in the shell without passing any hook.
    config.shell = "false";
    const { formatter, lsp } = config;
    const turnedOff = turnOffProjectTools(config).join(" and ");
    try {
      this.ui = new RemoteUi(this.input.directory);
      this.running = await this.assemble(config, shell, this.ui);
      config.shell = this.running.launcher.path;
      const rules = await this.running.sandbox.rules().catch(() => null);
      if (rules === undefined) Object.assign(config, { formatter, lsp });
      if (rules) leaveOutsidePathsToSandbox(config);
      if (rules && turnedOff) {
        this.ui.notify(`OpenCode's ${turnedOff} are off: they run outside the sandbox.`, "warning");
      }
    } catch (error) {
      this.problem = messageOf(error);
      this.ui?.badge("sandbox: blocked");
      this.ui?.notify(this.refusal().message, "error");
    }
  }

  private async assemble(config: MergedConfig, program: string | undefined, ui: RemoteUi) {
    const { directory, worktree } = this.input;
    const sandbox = new Sandbox(describeHost(directory, this.options, config), ui);
    const shell = new Shell(sandbox);
    const launcher = new Launcher(shell, this.conversations, program);
    await launcher.start();
    ui.onMenu = () => void openMenu(sandbox);
    ui.onUndo = (session) => void openUndo(sandbox, this.conversations.of(session));
    return { config, sandbox, shell, launcher, files: new FileTools(sandbox, worktree) };
  }

  private refusal(): Error {
    return new Error(`The sandbox cannot start, so nothing runs: ${this.problem}`);
  }

  parts(): Running {
    if (!this.running) throw this.refusal();
    return this.running;
  }

  /** OpenCode falls back to a plain shell, without a word, if the one it was given is gone. */
  checkLauncher(): void {
    const { config, launcher } = this.parts();
    if (config.shell !== launcher.path) {
      const cause = "Another plugin, or a second copy of this one, has replaced the shell";
      throw new Error(`${cause}, so nothing runs.`);
    }
    try {
      accessSync(launcher.path, constants.X_OK);
    } catch (cause) {
      throw new Error(`${launcher.path} is gone, so nothing runs; restart OpenCode.`, { cause });
    }
  }

  /** A tool call that fails does not reach the hook that follows the others. */
  forget(callId: string): void {
    this.running?.files.calls.end(callId);
  }

  async stop(): Promise<void> {
    this.running?.launcher.stop();
    this.running?.files.calls.endAll();
    this.ui?.close();
    await this.conversations.endAll();
  }
}

function retryTool(plugin: Plugin): ToolDefinition {
  return {
    description: RETRY_TOOL.description,
    // OpenCode takes JSON Schema here as well as zod, which then need not be shipped.
    args: RETRY_TOOL.properties as unknown as ToolDefinition["args"],
    execute: (args, context) => plugin.parts().shell.retries.request(args, context.abort),
  };
}

function hooks(plugin: Plugin): Hooks {
  return {
    config: (config) => plugin.start(config),
    dispose: () => plugin.stop(),
    event: async ({ event }) => {
      const { conversations } = plugin;
      const part = event.type === "message.part.updated" ? event.properties.part : undefined;
      if (part?.type === "tool" && part.state.status === "error") plugin.forget(part.callID);
      if (event.type === "session.deleted") await conversations.end(event.properties.info.id);
      if (event.type !== "session.created") return;
      const { id, parentID } = event.properties.info;
      if (parentID) conversations.adopt(id, parentID);
    },
    tool: { [RETRY_TOOL.name]: retryTool(plugin) },
    "chat.message": ({ sessionID }) => {
      plugin.conversations.beginTurn(sessionID);
      return Promise.resolve();
    },
    "shell.env": ({ sessionID = "", callID = "" }, { env }) => {
      plugin.checkLauncher();
      env[CALL_VARIABLE] = `${sessionID} ${callID}`;
      return Promise.resolve();
    },
    "tool.execute.before": async ({ tool, callID }, { args }) => {
      const { sandbox, launcher, files } = plugin.parts();
      if (tool !== "bash") return files.check(tool, callID, args as Args);
      await sandbox.rulesForCall();
      launcher.expected.add(callID);
    },
    "tool.execute.after": async ({ tool, callID, args }, result) => {
      const { shell, files } = plugin.parts();
      if (tool !== "bash") return files.screen(tool, callID, args as Args, result);
      const failed = !isRecord(result.metadata) || result.metadata.exit !== 0;
      result.output = (await shell.annotate(callID, result.output, failed)) ?? result.output;
    },
  };
}

export default {
  id: "landstrip",
  server: (input, options) => Promise.resolve(hooks(new Plugin(input, options))),
} satisfies PluginModule;
