/** The dialog about one denial. The binary says which grants there are, and which may be saved. */
import { statSync } from "node:fs";

import type { Scope } from "./config.ts";
import type { Host, Question } from "./host.ts";
import type { Grant, Verdict } from "./landstrip.ts";
import { phrase, type Target } from "./target.ts";
import { shorten, visible } from "./text.ts";

export interface Choice {
  label: string;
  answer: Scope | "once" | "reject" | "reject all";
  /** An answer that allows, but has no grant, is for the one target. */
  grant?: Grant | undefined;
}

export interface Grants {
  exact?: Grant | undefined;
  folder?: Grant | undefined;
}

export function scopeLabels(host: Host): Record<Scope, string> {
  return {
    session: `for this session (${host.sessionEnd})`,
    project: "for this project",
    global: "for all projects",
  };
}

export function choicesFor(host: Host, { exact, folder }: Grants): Choice[] {
  const labels = scopeLabels(host);
  const lasting = (verb: string, grant: Grant | undefined, saved: Scope[]): Choice[] => {
    const scopes: Scope[] = grant && !grant.throwaway ? ["session", ...saved] : ["session"];
    return scopes.map((answer) => ({ label: `${verb} ${labels[answer]}`, answer, grant }));
  };
  // The first is chosen by a lone Enter, which may have been meant for a draft.
  return [
    { label: "Reject", answer: "reject" },
    { label: "Allow once", answer: "once", grant: exact },
    ...lasting("Allow", exact, ["project", "global"]),
    ...(folder ? lasting("Allow the folder", folder, ["project"]) : []),
    { label: "Reject all from this command", answer: "reject all" },
  ];
}

function coverage({ kind, name, setting }: Target): string[] {
  if (setting) return ["Git obeys this setting outside the sandbox too, and it can run programs."];
  if (kind === "socket") return ["Both connecting to this socket and listening are included."];
  if (kind !== "file") return [];
  try {
    return statSync(name).isDirectory() ? ["This is a folder: all that is in it is included."] : [];
  } catch {
    return ["It does not exist yet. If it becomes a folder, all that is in it is included."];
  }
}

export interface Request extends Grants, Pick<Verdict, "rule"> {
  target: Target;
  asker: string;
}

export function questionFor(request: Request, choices: Choice[]): Question {
  const { target, exact, folder, rule, asker } = request;
  const lines = [
    phrase(target),
    ...(exact ? coverage(target) : []),
    ...(folder ? [`The folder, with all that is in it: ${visible(folder.covers)}`] : []),
    ...(rule ? [`Denied by: ${rule.key} ${visible(rule.entry)}`] : []),
    `Wanted by: ${visible(shorten(asker, 200))}`,
  ];
  const title = "Allow this outside the sandbox?";
  return { title, lines, choices: choices.map(({ label }) => label), urgent: true };
}
