/** What one conversation's commands share: a landstrip session, and each turn's recorded runs. */
import { randomUUID } from "node:crypto";

import type { Landstrip } from "./landstrip.ts";

export class Conversation {
  /** The withheld variables that the model has been told of. */
  readonly mentioned = new Set<string>();
  /** Whether it has been told that commands have a home of their own. */
  knowsHome = false;
  /** Off unless asked for, since a recorded command cannot change a file that it may not read. */
  recording = process.env.LANDSTRIP_RECORD === "1";
  /** The latest turn in which the model ran a command that was recorded. */
  lastTurn: { landstrip: Landstrip; tag: string } | undefined;
  private turn = `turn-${randomUUID()}`;
  private recordable: Promise<string[]> | undefined;
  /** Whoever knows the name can join the session. */
  private readonly name = `agent-${randomUUID()}`;
  private session: { landstrip: Landstrip; flags: Promise<string[]> } | undefined;

  /** The options of `landstrip run` for the next command. None where there are no sessions. */
  async flags(landstrip: Landstrip): Promise<string[]> {
    const wanted = ["--session", this.name, "--session-owner", String(process.pid)];
    this.session ??= { landstrip, flags: landstrip.ifAccepted(wanted) };
    return this.session.flags;
  }

  beginTurn(): void {
    this.turn = `turn-${randomUUID()}`;
  }

  /** The further options for a command of the model's. None where nothing can be recorded. */
  async recordingFlags(landstrip: Landstrip): Promise<string[]> {
    if (!this.recording) return [];
    this.recordable ??= landstrip.ifAccepted(["--record"]);
    if (!(await this.recordable).length) return [];
    this.lastTurn = { landstrip, tag: this.turn };
    return ["--record", "--tag", this.turn];
  }

  /** Stops what the commands left running. If the host dies first, landstrip does that itself. */
  async end(): Promise<void> {
    const { session } = this;
    this.session = undefined;
    if (session && (await session.flags).length) await session.landstrip.endSession(this.name);
  }
}
