import * as agent from "@earendil-works/pi-coding-agent";

import { Conversation } from "../core/conversation.ts";
import { openMenu } from "../core/menu.ts";
import { expandHome } from "../core/state.ts";
import { RETRY_TOOL } from "../core/retry.ts";
import { Sandbox } from "../core/sandbox.ts";
import { Shell } from "../core/shell.ts";
import { messageOf } from "../core/text.ts";
import { openUndo, UNDO_COMMAND } from "../core/undo.ts";
import { FileTools } from "./files.ts";
import { describeHost } from "./host.ts";
import { Commands } from "./operations.ts";
import { PiUi } from "./ui.ts";

const CONFINED = "The command runs in a landstrip sandbox.";

function startSession(pi: agent.ExtensionAPI, context: agent.ExtensionContext) {
  const ui = new PiUi(context);
  const sandbox = new Sandbox(describeHost(pi, context.cwd), ui);
  const shell = new Shell(sandbox);
  const [commands, files] = [new Commands(shell, ui), new FileTools(sandbox)];
  return { ui, sandbox, shell, commands, files, conversation: new Conversation() };
}

type SessionOf = (context: agent.ExtensionContext) => ReturnType<typeof startSession>;

function text(message: string) {
  return [{ type: "text" as const, text: message }];
}

function confineShell(pi: agent.ExtensionAPI, sessionOf: SessionOf): void {
  const operations = (context: agent.ExtensionContext, text: string, callId?: string) => {
    const { shellPath } = pi.getSettings();
    const { commands, conversation } = sessionOf(context);
    return commands.operations({ text, conversation, callId }, shellPath && expandHome(shellPath));
  };
  const bash = agent.createBashToolDefinition(process.cwd());
  pi.registerTool({
    ...bash,
    description: `${bash.description} ${CONFINED}`,
    execute(id, input, signal, onUpdate, context) {
      const confined = agent.createBashToolDefinition(context.cwd, {
        operations: operations(context, input.command, id),
        commandPrefix: pi.getSettings().shellCommandPrefix,
      });
      return confined.execute(id, input, signal, onUpdate, context);
    },
  });
  pi.on("user_bash", (event, context) => ({
    operations: operations(context, event.command),
  }));
}

function offerRetry(pi: agent.ExtensionAPI, sessionOf: SessionOf): void {
  const { name, description, properties } = RETRY_TOOL;
  pi.registerTool({
    name,
    description,
    label: "sandbox retry",
    parameters: { type: "object", properties, required: Object.keys(properties) },
    async execute(_id, input, signal, _onUpdate, context) {
      const { retries } = sessionOf(context).shell;
      const answer = await retries.request(input, signal);
      return { content: text(answer), details: undefined };
    },
  });
}

/** Pi's other shell tool, or a bash that another extension has put in place of ours. */
function isBareShell(pi: agent.ExtensionAPI, tool: string): boolean {
  if (tool !== "bash") return tool === "powershell";
  return !pi.getAllTools().some((own) => own.name === tool && own.description.endsWith(CONFINED));
}

function checkTools(pi: agent.ExtensionAPI, sessionOf: SessionOf): void {
  pi.on("tool_call", async ({ toolName, toolCallId, input }, context) => {
    try {
      const { sandbox, files } = sessionOf(context);
      if (isBareShell(pi, toolName) && (await sandbox.rules())) {
        throw new Error(`This ${toolName} tool would run outside the sandbox.`);
      }
      await files.check(toolName, toolCallId, input, context.signal);
      return undefined;
    } catch (error) {
      return { block: true, reason: messageOf(error) };
    }
  });
  pi.on("tool_result", async ({ toolName, toolCallId, input, content, isError }, context) => {
    const output = content.map((part) => (part.type === "text" ? part.text : "")).join("\n");
    try {
      const { shell, files } = sessionOf(context);
      const annotated = await shell.annotate(toolCallId, output, isError);
      if (annotated !== undefined) return { content: text(annotated) };
      const screened = await files.screen(toolName, toolCallId, input, output);
      return screened === undefined ? undefined : { content: text(screened), details: {} };
    } catch (error) {
      // After a throw, Pi would show the result as it was.
      return { content: text(messageOf(error)), details: {}, isError: true };
    }
  });
}

export default function landstrip(pi: agent.ExtensionAPI): void {
  let session: ReturnType<SessionOf> | undefined;
  const sessionOf: SessionOf = (context) => (session ??= startSession(pi, context));

  pi.registerFlag("no-sandbox", { description: "Run without the sandbox", type: "boolean" });
  pi.registerCommand("sandbox", {
    description: "Show or change the sandbox policy",
    handler: (_arguments, context) => openMenu(sessionOf(context).sandbox),
  });
  pi.registerCommand(UNDO_COMMAND.name, {
    description: UNDO_COMMAND.description,
    handler: (_arguments, context) => {
      const { sandbox, conversation } = sessionOf(context);
      return openUndo(sandbox, conversation);
    },
  });
  pi.on("before_agent_start", (_event, context) => sessionOf(context).conversation.beginTurn());
  // A call that another extension blocks has no result.
  pi.on("turn_end", (_event, context) => sessionOf(context).files.calls.endAll());
  pi.on("session_start", (_event, context) => sessionOf(context).sandbox.refresh());
  pi.on("session_shutdown", async () => {
    const ending = session;
    session = undefined;
    ending?.commands.stop();
    ending?.files.calls.endAll();
    ending?.ui.close();
    await ending?.conversation.end();
  });
  confineShell(pi, sessionOf);
  offerRetry(pi, sessionOf);
  checkTools(pi, sessionOf);
}
