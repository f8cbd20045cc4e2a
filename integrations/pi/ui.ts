import type { ExtensionContext } from "@earendil-works/pi-coding-agent";

import type { Question, Ui } from "../core/host.ts";
import { Typing } from "../core/typing.ts";

/** A desktop notification in the terminals that have one, and the bell. */
function alert(title: string): void {
  const notification = process.env.KITTY_WINDOW_ID ? `99;;Pi: ${title}` : `777;notify;Pi;${title}`;
  process.stdout.write(`\x1b]${notification}\x1b\\\x07`);
}

export class PiUi implements Ui {
  asking = false;
  /** Pi's contexts throw once their session is over, and a late query may come after that. */
  private context: ExtensionContext | undefined;
  private readonly typing = new Typing();
  private readonly stopListening: (() => void) | undefined;

  constructor(context: ExtensionContext) {
    this.context = context;
    if (context.mode !== "tui") return;
    // A dialog that gives way hands the focus back at once, so the key goes on to the editor.
    this.stopListening = context.ui.onTerminalInput((input) => void this.typing.press(input));
  }

  close(): void {
    this.stopListening?.();
    this.context = undefined;
  }

  get interactive(): boolean {
    return this.context?.hasUI === true;
  }

  async select({ title, lines, choices, urgent }: Question, signal?: AbortSignal) {
    if (urgent && this.context?.mode === "tui") alert(title);
    const blockedKind = urgent ? "permission" : "question";
    const text = [title, ...lines].join("\n");
    const show = async (signal?: AbortSignal) => {
      return this.context?.ui.select(text, choices, { signal, blockedKind });
    };
    this.asking = true;
    try {
      return await (urgent ? this.typing.ask(show, signal) : show(signal));
    } finally {
      this.asking = false;
    }
  }

  async input(title: string): Promise<string | undefined> {
    return this.context?.ui.input(title);
  }

  notify(message: string, level: "info" | "warning" | "error"): void {
    if (this.interactive) this.context?.ui.notify(message, level);
    else if (this.context) console.error(`landstrip: ${message}`);
  }

  badge(text: string): void {
    this.context?.ui.setStatus("landstrip", text);
  }
}
