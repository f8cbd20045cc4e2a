/** The /sandbox-undo command: shows, and undoes, what one turn's shell commands changed. */
import { relative } from "node:path";

import type { Conversation, Turn } from "./conversation.ts";
import type { Change } from "./landstrip.ts";
import type { Sandbox } from "./sandbox.ts";
import { batches, messageOf, visible } from "./text.ts";

export const UNDO_COMMAND = {
  name: "sandbox-undo",
  description: "Show and undo what a turn's shell commands changed",
};

const PAGE = 9;
const [TURNS_OFFERED, TURNS_SEARCHED] = [7, 50];
const [KEEP, NEXT] = ["Keep the changes", "Next page"];
const KEPT = "Nothing was undone.";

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

interface Offer extends Turn {
  list: string[];
}

/** The latest turns that have left a change, newest first. */
async function offers({ turns }: Conversation): Promise<Offer[]> {
  const found: Offer[] = [];
  for (const turn of turns.slice(-TURNS_SEARCHED).reverse()) {
    const { landstrip, tag } = turn;
    const list = (await landstrip.changes(tag)).map((one) => lineOf(landstrip.project, one));
    if (list.length && found.push({ ...turn, list }) === TURNS_OFFERED) break;
  }
  return found;
}

async function pick({ ui }: Sandbox, offered: Offer[]): Promise<Offer | undefined> {
  if (offered.length === 1) return offered[0];
  const labels = offered.map(({ number, list }) => {
    return `Turn ${number}: ${list[0]}${list.length > 1 ? ` and ${list.length - 1} more` : ""}`;
  });
  const title = "Which turn's shell commands?";
  const answer = await ui.select({ title, lines: [], choices: [KEEP, ...labels], urgent: false });
  return offered.find((_, index) => labels[index] === answer);
}

/** Returns what to tell the user. */
async function undoTurn(sandbox: Sandbox, { landstrip, tag, number, list }: Offer) {
  const { project } = landstrip;
  const heading = `The shell commands of turn ${number}`;
  if (!(await confirm(sandbox, heading, list, "Undo them"))) return KEPT;

  let { undo, conflicts } = await landstrip.undo(tag, false);
  if (conflicts.length) {
    const lines = conflicts.map((one) => `${shown(project, one.path)}: ${visible(one.reason)}`);
    if (!(await confirm(sandbox, "These have changed since, or were not kept", lines, "Undo anyway"))) {
      return undo ? "Only the other paths were undone." : KEPT;
    }
    ({ undo, conflicts } = await landstrip.undo(tag, true));
  }
  if (!undo) throw new Error([KEPT, ...conflicts.map(({ reason }) => reason)].join(" "));
  return `Undone. To bring the changes back, run: landstrip undo ${undo}`;
}

async function converse(sandbox: Sandbox, conversation: Conversation): Promise<string> {
  if (!conversation.recording) {
    return "Commands are recorded only on Linux, and not under LANDSTRIP_RECORD=0.";
  }
  const offered = await offers(conversation);
  if (!offered.length) return "No shell command of this conversation has left a change to undo.";
  const turn = await pick(sandbox, offered);
  return turn ? undoTurn(sandbox, turn) : KEPT;
}

export async function openUndo(sandbox: Sandbox, conversation: Conversation): Promise<void> {
  try {
    const outcome = await sandbox.inTurn(() => converse(sandbox, conversation));
    sandbox.ui.notify(outcome, "info");
  } catch (error) {
    sandbox.ui.notify(visible(messageOf(error)), "error");
  }
}
