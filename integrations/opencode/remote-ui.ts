/** The server's view of the TUI. Without one, as under `opencode run`, nobody can answer. */
import { randomUUID } from "node:crypto";
import { isMainThread } from "node:worker_threads";

import type { Question, Ui } from "../core/host.ts";
import { type Channel, openChannel, type ToServer, type ToTui } from "./channel.ts";

type Notice = Extract<ToTui, { type: "notify" }>;

export class RemoteUi implements Ui {
  interactive = false;
  onMenu: (() => void) | undefined;
  onUndo: ((session: string) => void) | undefined;
  private readonly directory: string;
  private readonly channel: Channel<ToTui>;
  private readonly waiting = new Map<string, (value: string | undefined) => void>();
  private shownBadge: string | undefined;
  /** The TUI entry may load after the server has had something to say. */
  private unseen: Notice | undefined;

  constructor(directory: string) {
    this.directory = directory;
    this.channel = openChannel<ToTui, ToServer>((message) => this.receive(message));
    this.channel.send({ type: "ping" });
  }

  private receive(message: ToServer): void {
    // Other projects' servers share the channel, so what is meant for the TUI arrives here too.
    switch (message.type) {
      case "hello":
        return this.greet();
      case "goodbye":
        return this.hangUp();
      case "answer":
        return this.waiting.get(message.id)?.(message.value);
      case "undo":
        return message.directory === this.directory ? this.onUndo?.(message.session) : undefined;
      case "menu":
        if (message.directory === this.directory) this.onMenu?.();
    }
  }

  private greet(): void {
    this.interactive = true;
    if (this.shownBadge) this.badge(this.shownBadge);
    if (this.unseen) this.channel.send(this.unseen);
    this.unseen = undefined;
  }

  private hangUp(): void {
    this.interactive = false;
    for (const settle of this.waiting.values()) settle(undefined);
  }

  private ask(request: Extract<ToTui, { id: string }>, signal?: AbortSignal) {
    return new Promise<string | undefined>((resolve) => {
      const dismiss = () => settle(undefined);
      const settle = (value: string | undefined) => {
        signal?.removeEventListener("abort", dismiss);
        this.waiting.delete(request.id);
        this.channel.send({ type: "dismiss", id: request.id });
        resolve(value);
      };
      this.waiting.set(request.id, settle);
      signal?.addEventListener("abort", dismiss);
      if (signal?.aborted || !this.interactive) dismiss();
      else this.channel.send(request);
    });
  }

  select(question: Question, signal?: AbortSignal): Promise<string | undefined> {
    return this.ask({ type: "select", id: randomUUID(), question }, signal);
  }

  input(title: string): Promise<string | undefined> {
    return this.ask({ type: "input", id: randomUUID(), title });
  }

  notify(message: string, level: Notice["level"]): void {
    const notice: Notice = { type: "notify", message, level };
    if (this.interactive) this.channel.send(notice);
    else this.unseen = notice;
    // In a worker, stderr is the screen of a TUI that is still starting.
    if (!this.interactive && isMainThread) console.error(`landstrip: ${message}`);
  }

  badge(text: string): void {
    this.shownBadge = text;
    this.channel.send({ type: "badge", directory: this.directory, text });
  }

  close(): void {
    this.hangUp();
    this.channel.close();
  }
}
