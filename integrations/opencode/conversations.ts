/** One server holds many of OpenCode's sessions. A subagent's is in its parent's conversation. */
import { Conversation } from "../core/conversation.ts";

export class Conversations {
  private readonly started = new Map<string, Conversation>();
  private readonly parents = new Map<string, string>();

  adopt(id: string, parent: string): void {
    this.parents.set(id, parent);
  }

  of(id: string): Conversation {
    const parent = this.parents.get(id);
    if (parent) return this.of(parent);
    const conversation = this.started.get(id) ?? new Conversation();
    this.started.set(id, conversation);
    return conversation;
  }

  /** A message to a subagent is part of its parent's turn. */
  beginTurn(id: string): void {
    if (!this.parents.has(id)) this.of(id).beginTurn();
  }

  async end(id: string): Promise<void> {
    const conversation = this.started.get(id);
    this.started.delete(id);
    this.parents.delete(id);
    await conversation?.end();
  }

  async endAll(): Promise<void> {
    await Promise.all([...this.started.keys()].map((id) => this.end(id)));
  }
}
