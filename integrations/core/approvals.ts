/**
 * The settings of one project that its user has approved. They are kept outside the project, as
 * {"version": 1, "project": PATH, "approved": [{"key": KEY, "value": VALUE}]}.
 * An entry also has "leadsTo" if its path led elsewhere when it was approved.
 */
import { createHash } from "node:crypto";
import { join } from "node:path";

import { includes, isRecord, type Setting } from "./settings.ts";
import { privateFolder, readText, writeAtomically } from "./state.ts";
import { messageOf } from "./text.ts";

const VERSION = 1;

function approvalFile(project: string): string {
  const name = createHash("sha256").update(project).digest("hex");
  return join(privateFolder("approved"), `${name}.json`);
}

export function approvedSettings(project: string): Setting[] {
  const path = approvalFile(project);
  try {
    const text = readText(path);
    if (text === undefined) return [];
    const content: unknown = JSON.parse(text);
    if (!isRecord(content) || content.version !== VERSION || !Array.isArray(content.approved)) {
      throw new Error("it is damaged, or from a later release");
    }
    return content.approved as Setting[];
  } catch (cause) {
    throw new Error(`${path}: ${messageOf(cause)}; remove it to be asked again`, { cause });
  }
}

export function changeApprovals(project: string, added: Setting[], removed: Setting[]): void {
  const replaced = [...added, ...removed];
  const kept = approvedSettings(project).filter((setting) => !includes(replaced, setting));
  const content = { version: VERSION, project, approved: [...kept, ...added] };
  writeAtomically(approvalFile(project), `${JSON.stringify(content, null, 2)}\n`);
}
