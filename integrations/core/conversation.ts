/** What one conversation's commands share: a landstrip session, and what the model was told. */
import { randomUUID } from "node:crypto";

import type { Landstrip } from "./landstrip.ts";

export class Conversation {
  /** The withheld variables that the model has been told of. */
  readonly mentioned = new Set<string>();
  /** Whoever knows the name can join the session. */
  private readonly name = `agent-${randomUUID()}`;
  private session: { landstrip: Landstrip; flags: Promise<string[]> } | undefined;

  /** The options of `landstrip run` for the next command. None where there are no sessions. */
  async flags(landstrip: Landstrip): Promise<string[]> {
    const wanted = ["--session", this.name, "--session-owner", String(process.pid)];
    this.session ??= { landstrip, flags: landstrip.ifAccepted(wanted) };
    return this.session.flags;
  }

  /** Stops what the commands left running. If the host dies first, landstrip does that itself. */
  async end(): Promise<void> {
    const { session } = this;
    this.session = undefined;
    if (session && (await session.flags).length) await session.landstrip.endSession(this.name);
  }
}
