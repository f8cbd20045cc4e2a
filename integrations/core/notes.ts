/** What the model is told beside a command's output, so that it need not guess why it failed. */
import { homedir } from "node:os";
import { resolve } from "node:path";

import type { Call } from "./call.ts";
import type { Conversation } from "./conversation.ts";
import { type Denial, sentences } from "./denials.ts";
import { RETRY_TOOL } from "./retry.ts";
import { valueOf } from "./settings.ts";
import { visible } from "./text.ts";

export interface Finished {
  text: string;
  cwd: string;
  call: Call;
  conversation: Conversation;
  /** Whether a user is there to approve a retry. */
  interactive: boolean;
}

const REFUSAL = /Permission denied|Operation not permitted|EACCES|EPERM/;
const REFUSED_PATH = /(?:^|\s)([^\s:]*\/[^\s:]+): (?:Permission denied|Operation not permitted)$/gm;
const PATHS_CHECKED = 3;

/** landstrip's own advice names keys and flags, which the model cannot set. */
const POLICY_ADVICE = /^(landstrip: denied .*?); to allow it, .*?(; git \S+ was stopped.*)?$/gm;

const RETRY = `If the job cannot be done inside the sandbox, call ${RETRY_TOOL.name}.`;

/** The kernel refuses to run a program from a hidden folder, and reports that to nobody. */
async function hiddenPrograms({ call, cwd }: Finished, output: string): Promise<string[]> {
  const known = call.denials().map(({ target }) => target.name);
  const named = [...output.matchAll(REFUSED_PATH)].map(([, path = ""]) => resolve(cwd, path));
  const unknown = [...new Set(named)].filter((path) => !known.includes(path));
  const notes = [];
  for (const path of unknown.slice(0, PATHS_CHECKED)) {
    const verdict = await call.rules.landstrip.explain(await call.policy(), "read", path);
    if (verdict.allowed || known.includes(verdict.path ?? path)) continue;
    notes.push(
      `${visible(path)} is in a folder that the sandbox hides, so it cannot be run or read. ` +
        "The user can allow reading that folder in /sandbox.",
    );
  }
  return notes;
}

/** Those that the command names, and after a failure all that the model has not heard of. */
async function withheldVariables(finished: Finished, failed: boolean): Promise<string[]> {
  const { text, call, conversation } = finished;
  const words = new Set(text.split(/\W+/));
  if (!failed && !Object.keys(process.env).some((name) => words.has(name))) return [];
  const withheld = await call.rules.landstrip.withheldVariables(await call.policy());
  const isNews = (name: string) => failed && !conversation.mentioned.has(name);
  const names = withheld.filter((name) => words.has(name) || isNews(name));
  for (const name of names) conversation.mentioned.add(name);
  const list = visible(names.join(", "));
  return list ? [`These variables are withheld from commands, as they look secret: ${list}.`] : [];
}

/** The file tools' ~ is the user's home, so the model would look for its files in the wrong one. */
function privateHome({ text, call, conversation }: Finished): string[] {
  const isReal = valueOf(call.rules.settings, "filesystem.privateHome") === false;
  if (isReal || conversation.knowsHome || !/(^|[\s=:>])~(\/|\s|$)|\$\{?HOME\b/.test(text)) return [];
  conversation.knowsHome = true;
  return [
    "In commands, ~ and $HOME are a private folder of this project, where the user does not look. " +
      `The user's own home is ${visible(homedir())}.`,
  ];
}

export async function withNotes(finished: Finished, output: string, failed: boolean) {
  const { call, interactive } = finished;
  const refused = REFUSAL.test(output);
  // Many tools look for a login that they can do without.
  const matters = ({ target, cause }: Denial) =>
    failed || refused || cause === "rejected" || target.operation !== "read";
  const denials = call.denials().filter(matters);
  const hidden = await hiddenPrograms(finished, output).catch(() => []);
  const liftable = denials.length ? denials.some(({ cause }) => cause !== "fixed") : refused;
  const notes = [
    ...sentences(denials),
    ...hidden,
    ...privateHome(finished),
    ...(await withheldVariables(finished, failed).catch(() => [])),
    ...(liftable && failed && interactive && !call.rejected ? [RETRY] : []),
  ];
  const plain = output.replace(POLICY_ADVICE, "$1$2");
  if (!notes.length) return plain;
  return [plain.trimEnd(), "", ...notes.map((note) => `[sandbox] ${note}`)].join("\n");
}
