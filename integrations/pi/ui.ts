import type { ExtensionContext } from "@earendil-works/pi-coding-agent";

import type { Question, Ui } from "../core/host.ts";

/** A desktop notification in the terminals that have one, and the bell. */
function alert(title: string): void {
  const notification = process.env.KITTY_WINDOW_ID ? `99;;Pi: ${title}` : `777;notify;Pi;${title}`;
  process.stdout.write(`\x1b]${notification}\x1b\\\x07`);
}

export class PiUi implements Ui {
  asking = false;
  /** Pi's contexts throw once their session is over, and a late query may come after that. */
  private context: ExtensionContext | undefined;

  constructor(context: ExtensionContext) {
    this.context = context;
  }

  close(): void {
    this.context = undefined;
  }

  get interactive(): boolean {
    return this.context?.hasUI === true;
  }

  async select({ title, lines, choices, urgent }: Question, signal?: AbortSignal) {
    if (urgent && this.context?.mode === "tui") alert(title);
    const options = { signal, blockedKind: urgent ? "permission" : "question" } as const;
    this.asking = true;
    try {
      return await this.context?.ui.select([title, ...lines].join("\n"), choices, options);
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
