/**
 * Between the server entry, in a worker thread, and the TUI entry. The channel exists only inside
 * the process, so there is no socket through which a command could answer its own question.
 */
import type { Question } from "../core/host.ts";

export type ToTui =
  | { type: "ping" }
  | { type: "select"; id: string; question: Question }
  | { type: "input"; id: string; title: string }
  | { type: "dismiss"; id: string }
  | { type: "notify"; message: string; level: "info" | "warning" | "error" }
  | { type: "badge"; directory: string; text: string };

export type ToServer =
  | { type: "hello" }
  | { type: "goodbye" }
  | { type: "answer"; id: string; value: string | undefined }
  | { type: "menu"; directory: string }
  | { type: "undo"; directory: string; session: string };

export interface Channel<Sent> {
  send(message: Sent): void;
  close(): void;
}

// eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- types the cast
export function openChannel<Sent, Received>(receive: (message: Received) => void): Channel<Sent> {
  const channel = new BroadcastChannel("landstrip");
  let open = true;
  channel.onmessage = (event) => receive(event.data as Received);
  channel.unref();
  return {
    send(message) {
      if (open) channel.postMessage(message);
    },
    close() {
      open = false;
      channel.close();
    },
  };
}
