/** The /sandbox-undo command: shows, and undoes, what the last turn's shell commands changed. */
import { relative } from "node:path";

import type { Conversation } from "./conversation.ts";
import type { Change, Landstrip } from "./landstrip.ts";
import type { Sandbox } from "./sandbox.ts";
import { batches, messageOf, visible } from "./text.ts";

export const UNDO_COMMAND = {
  name: "sandbox-undo",
  description: "Show and undo what the last turn's shell commands changed",
};

const PAGE = 9;
const [KEEP, NEXT] = ["Keep the changes", "Next page"];

function shown(project: string, path: string): string {
  const inside = relative(project, path);
  return visible(inside.startsWith("..") ? path : inside || ".");
}

function lineOf(project: string, { change, path, from, git }: Change): string {
  if (git) return `git in ${shown(project, path)}: ${visible(git)}`;
  return `${change} ${from ? `${shown(project, from)} to ` : ""}${shown(project, path)}`;
}

/** Whether the user chose the action, on any page of the list. */
async function confirm({ ui }: Sandbox, heading: string, list: string[], action: string) {
  const pages = batches(list, PAGE);
  for (const [index, lines] of pages.entries()) {
    const choices = [...(index + 1 < pages.length ? [NEXT] : []), KEEP, action];
    const title = `${heading} (${index + 1}/${pages.length})`;
    const answer = await ui.select({ title, lines, choices, urgent: false });
    if (answer !== NEXT) return answer === action;
  }
  return false;
}

/** Returns what to tell the user. */
async function undoTurn(sandbox: Sandbox, landstrip: Landstrip, tag: string): Promise<string> {
  const { project } = landstrip;
  const list = (await landstrip.changes(tag)).map((change) => lineOf(project, change));
  if (!list.length) return "The last turn's shell commands left no change to undo.";
  const kept = "Nothing was undone.";
  if (!(await confirm(sandbox, "The last turn's shell commands", list, "Undo them"))) return kept;

  let { undo, conflicts } = await landstrip.undo(tag, false);
  if (conflicts.length) {
    const lines = conflicts.map((one) => `${shown(project, one.path)}: ${visible(one.reason)}`);
    if (!(await confirm(sandbox, "These have changed since", lines, "Undo anyway"))) {
      return undo ? "Only the other paths were undone." : kept;
    }
    ({ undo, conflicts } = await landstrip.undo(tag, true));
  }
  if (!undo) throw new Error([kept, ...conflicts.map(({ reason }) => reason)].join(" "));
  return `Undone. To bring the changes back, run: landstrip undo ${undo}`;
}

async function offerRecording({ ui }: Sandbox, conversation: Conversation): Promise<string> {
  const choices = ["Leave it off", "Record this conversation from now on"];
  const lines = ["A recorded command cannot change a file that it may not read."];
  const title = "Commands are not being recorded";
  const answer = await ui.select({ title, lines, choices, urgent: false });
  conversation.recording = answer === choices[1];
  return "To record every conversation, start the agent with LANDSTRIP_RECORD=1.";
}

async function converse(sandbox: Sandbox, conversation: Conversation): Promise<string> {
  const { recording, lastTurn } = conversation;
  if (!recording) return offerRecording(sandbox, conversation);
  if (!lastTurn) return "No shell command of this conversation has been recorded.";
  return undoTurn(sandbox, lastTurn.landstrip, lastTurn.tag);
}

export async function openUndo(sandbox: Sandbox, conversation: Conversation): Promise<void> {
  try {
    const outcome = await sandbox.inTurn(() => converse(sandbox, conversation));
    sandbox.ui.notify(outcome, "info");
  } catch (error) {
    sandbox.ui.notify(visible(messageOf(error)), "error");
  }
}
