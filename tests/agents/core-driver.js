// Drives the shared core with no host. Reads one step a line, as [name, ...arguments], and prints
// {"value"} or {"error"} for each, with the dialogs that it opened.
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";

import { Call } from "../../integrations/core/call.ts";
import { Sandbox } from "../../integrations/core/sandbox.ts";
import { listable } from "../../integrations/core/search.ts";
import { policyOf } from "../../integrations/core/settings.ts";

let sandbox;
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
  sandbox = new Sandbox(host, { interactive: Boolean(answer), select, notify() {}, badge() {} });
}

async function shell(command) {
  const { landstrip, settings } = await sandbox.rulesForCall();
  const launch = landstrip.run(policyOf(settings), []);
  const args = [...launch.args, "bash", "-ec", command];
  const { status } = spawnSync(landstrip.binary, args, { cwd: landstrip.project });
  launch.release();
  return status === 0;
}

const begin = () => Call.begin(sandbox, "a test");

const steps = {
  start,
  shell,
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
