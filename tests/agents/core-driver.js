// Drives the shared core with no host. Reads one step a line, as [name, ...arguments], and prints
// {"value"} or {"error"} for each, with the dialogs that it opened.
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { PassThrough } from "node:stream";

import { Call } from "../../integrations/core/call.ts";
import { Conversation } from "../../integrations/core/conversation.ts";
import { protections } from "../../integrations/core/defaults.ts";
import { isFinal, Landstrip } from "../../integrations/core/landstrip.ts";
import { withNotes } from "../../integrations/core/notes.ts";
import { Retries } from "../../integrations/core/retry.ts";
import { Sandbox } from "../../integrations/core/sandbox.ts";
import { listable } from "../../integrations/core/search.ts";
import { policyOf } from "../../integrations/core/settings.ts";
import { FileTools } from "../../integrations/opencode/files.ts";
import { describeHost } from "../../integrations/opencode/host.ts";

let sandbox;
let ui;
let dialogs = [];

/** With no `answer` there is no user. */
function start(home, project, answer) {
  process.env.HOME = home;
  const host = {
    project,
    globalConfig: join(home, ".pi/agent/sandbox.json"),
    projectConfig: join(project, ".pi/sandbox.json"),
    untouchable: [],
    secrets: [],
    readable: [],
    sessionEnd: "until the test ends",
  };
  const select = async ({ lines, choices }) => {
    dialogs.push(lines.join("\n"));
    return choices.find((choice) => choice.startsWith(answer));
  };
  ui = { interactive: Boolean(answer), select, notify() {}, badge() {} };
  sandbox = new Sandbox(host, ui);
}

function asOpenCode() {
  sandbox = new Sandbox(describeHost(sandbox.host.project, undefined, {}), ui);
}

async function shell(command) {
  const { landstrip, settings } = await sandbox.rulesForCall();
  const launch = landstrip.run(policyOf(settings), []);
  const args = [...launch.args, "bash", "-ec", command];
  const { status } = spawnSync(landstrip.binary, args, { cwd: landstrip.project });
  launch.release();
  return status === 0;
}

function protectedWithPackage(binary) {
  const chosen = process.env.LANDSTRIP_BINARY;
  delete process.env.LANDSTRIP_BINARY;
  const settings = protections(sandbox.host, binary);
  process.env.LANDSTRIP_BINARY = chosen;
  return policyOf(settings).filesystem.denyWriteAlways;
}

function explainAtOnce(binary, count) {
  const landstrip = new Landstrip(binary, sandbox.host.project);
  return Promise.all(Array.from({ length: count }, () => landstrip.explain({}, "read", "x")));
}

function retryAfter(commands, command) {
  const retries = new Retries(sandbox);
  for (const text of commands) retries.remember(text, { cwd: "/", call: {} });
  return retries.request({ command, mode: "open-network", reason: "a test" });
}

const begin = () => Call.begin(sandbox, "a test");

async function notes(output) {
  const finished = { text: "", cwd: "/", call: await begin(), conversation: new Conversation() };
  return withNotes(finished, output, true);
}

async function connect(target, mechanism) {
  const [input, output] = [new PassThrough(), new PassThrough()];
  (await begin()).serve(input, output);
  const query = { kind: "network", code: "NETWORK_DENIED", state: "query", query_id: "1" };
  input.write(`${JSON.stringify({ ...query, operation: "connect", target, mechanism })}\n`);
  return JSON.parse(await once(output, "data")).action;
}

const steps = {
  start,
  shell,
  asOpenCode,
  protectedWithPackage,
  explainAtOnce,
  retryAfter,
  isFinal,
  notes,
  connect,
  layers: () => sandbox.config.layers(),
  openCodeRead: (filePath) => new FileTools(sandbox, "/").check("read", "1", { filePath }),
  openCodeTool: (tool, args) => new FileTools(sandbox, "/").check(tool, "1", args),
  require: async (operation, path) => (await begin()).require(operation, path),
  listable: async (root, listing) => listable(await begin(), root, listing),
};

for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...args] = JSON.parse(line);
  dialogs = [];
  try {
    console.log(JSON.stringify({ value: (await steps[name](...args)) ?? null, dialogs }));
  } catch (error) {
    console.log(JSON.stringify({ error: error.message, dialogs }));
  }
}
