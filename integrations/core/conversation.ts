/** What one conversation's commands share: a landstrip session, and each turn's recorded runs. */
import { randomUUID } from "node:crypto";

import type { Landstrip } from "./landstrip.ts";

export interface Turn {
  landstrip: Landstrip;
  tag: string;
  number: number;
}

export class Conversation {
  /** The withheld variables that the model has been told of. */
  readonly mentioned = new Set<string>();
  /** Whether it has been told that commands have a home of their own. */
  knowsHome = false;
  readonly recording = process.platform === "linux" && process.env.LANDSTRIP_RECORD !== "0";
  /** Those in which the model ran a command, oldest first. */
  readonly turns: Turn[] = [];
  private tag = `turn-${randomUUID()}`;
  private number = 0;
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
    this.tag = `turn-${randomUUID()}`;
    this.number++;
  }

  /** The further options for a command of the model's. None where nothing can be recorded. */
  recordingFlags(landstrip: Landstrip): string[] {
    const { recording, tag, number } = this;
    if (!recording) return [];
    if (this.turns.at(-1)?.tag !== tag) this.turns.push({ landstrip, tag, number });
    return ["--try-record", "--tag", tag];
  }

  /** Stops what the commands left running. If the host dies first, landstrip does that itself. */
  async end(): Promise<void> {
    const { session } = this;
    this.session = undefined;
    if (session && (await session.flags).length) await session.landstrip.endSession(this.name);
  }
}
