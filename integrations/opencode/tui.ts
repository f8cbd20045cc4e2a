/** Shows the server entry's questions and badge. It decides nothing itself. */
import type { TuiPluginApi, TuiPluginModule } from "@opencode-ai/plugin/tui";
import { jsx } from "@opentui/solid/jsx-runtime";
import { createSignal } from "solid-js";

import type { Question } from "../core/host.ts";
import { Typing } from "../core/typing.ts";
import { UNDO_COMMAND } from "../core/undo.ts";
import { type Channel, openChannel, type ToServer, type ToTui } from "./channel.ts";

type Answer = (value: string | undefined) => void;
type Render = (answer: Answer) => unknown;

/** Until the server entry speaks, which it never does if only this one is installed. */
const UNKNOWN = "sandbox: unknown";

/** OpenCode gives the prompt its focus back a moment after a dialog has closed. */
const REFOCUS_MS = 30;

/** The published type of this leans on a package that only OpenCode itself has. */
interface Renderer {
  stdin: NodeJS.ReadStream;
  prependInputHandler(handler: (input: string) => boolean): void;
  removeInputHandler(handler: (input: string) => boolean): void;
}

function renderQuestion(api: TuiPluginApi, { title, lines, choices }: Question, answer: Answer) {
  const fg: unknown = api.theme.current.text;
  // The list's own title is cut to one line, and a target must be seen whole.
  const details = lines.map((line) => jsx("text", { fg, children: line }));
  const list: unknown = api.ui.DialogSelect({
    title,
    options: choices.map((choice) => ({ title: choice, value: choice })),
    onSelect: (option) => answer(option.value),
  });
  const padding = { paddingLeft: 4, paddingRight: 4, paddingBottom: 1 };
  return jsx("box", { children: [jsx("box", { ...padding, children: details }), list] });
}

class Screen {
  private readonly api: TuiPluginApi;
  private readonly channel: Channel<ToServer>;
  private readonly badges = createSignal<Record<string, string>>({});
  private readonly renderer: Renderer;
  private readonly typing = new Typing();
  private readonly questions = new Map<string, AbortController>();
  /** Input that closed a dialog, and what has followed it, on its way to the prompt. */
  private held: string | undefined;

  constructor(api: TuiPluginApi) {
    this.api = api;
    this.renderer = api.renderer as Renderer;
    this.renderer.prependInputHandler(this.intercept);
    this.channel = openChannel<ToServer, ToTui>((message) => this.receive(message));
    this.channel.send({ type: "hello" });
  }

  private readonly intercept = (input: string): boolean => {
    if (this.held === undefined) {
      if (!this.typing.press(input)) return false;
      setTimeout(() => this.release(), REFOCUS_MS);
    }
    this.held = (this.held ?? "") + input;
    return true;
  };

  private release(): void {
    const input = Buffer.from(this.held ?? "");
    this.held = undefined;
    this.renderer.stdin.emit("data", input);
  }

  private receive(message: ToTui): void {
    const { ui } = this.api;
    const [badges, setBadges] = this.badges;
    switch (message.type) {
      case "ping":
        return this.channel.send({ type: "hello" });
      case "badge":
        return setBadges({ ...badges(), [message.directory]: message.text });
      case "notify":
        return this.toast(message.message, message.level);
      case "dismiss":
        return this.questions.get(message.id)?.abort();
      case "input":
        return void this.ask(message.id, false, (onConfirm) => {
          return ui.DialogPrompt({ title: message.title, onConfirm }) as unknown;
        });
      case "select":
        if (message.question.urgent) this.alert(message.question);
        return void this.ask(message.id, message.question.urgent, (done) => {
          return renderQuestion(this.api, message.question, done);
        });
    }
  }

  private toast(message: string, variant: "info" | "warning" | "error"): void {
    const duration = variant === "error" ? 30_000 : 8_000;
    this.api.ui.toast({ title: "Sandbox", message, variant, duration });
  }

  private alert({ title }: Question): void {
    const sound = { name: "permission" } as const;
    void this.api.attention.notify({ message: title, notification: true, sound });
  }

  private async ask(id: string, urgent: boolean, render: Render): Promise<void> {
    const dismissed = new AbortController();
    this.questions.set(id, dismissed);
    const show = (signal: AbortSignal) => this.show(render, signal);
    const value = await (urgent ? this.typing.ask(show, dismissed.signal) : show(dismissed.signal));
    this.questions.delete(id);
    this.channel.send({ type: "answer", id, value });
  }

  /** Closing the dialog without a choice rejects. */
  private show(render: Render, signal: AbortSignal): Promise<string | undefined> {
    const { dialog } = this.api.ui;
    return new Promise((resolve) => {
      const clear = () => dialog.clear();
      const closed = () => {
        signal.removeEventListener("abort", clear);
        resolve(undefined);
      };
      const answer: Answer = (value) => {
        resolve(value);
        clear();
      };
      dialog.replace(() => render(answer), closed);
      dialog.setSize("large");
      signal.addEventListener("abort", clear);
    });
  }

  private badgeText(): string {
    return this.badges[0]()[this.api.state.path.directory] ?? UNKNOWN;
  }

  renderBadge(): unknown {
    const text = () => this.badgeText();
    const { theme } = this.api;
    return jsx("text", {
      get fg(): unknown {
        return theme.current[text().endsWith("proxied") ? "success" : "warning"] as unknown;
      },
      get children() {
        return text();
      },
    });
  }

  openMenu(): void {
    if (this.badgeText() === UNKNOWN) {
      this.toast("The sandbox's server entry is not loaded in this process.", "warning");
    }
    this.channel.send({ type: "menu", directory: this.api.state.path.directory });
  }

  openUndo(): void {
    const { current } = this.api.route;
    const id = "params" in current ? current.params?.sessionID : undefined;
    const session = typeof id === "string" ? id : "";
    this.channel.send({ type: "undo", directory: this.api.state.path.directory, session });
  }

  close(): void {
    this.renderer.removeInputHandler(this.intercept);
    this.channel.send({ type: "goodbye" });
    this.channel.close();
  }
}

/** The published types of these two lean on packages that only OpenCode itself has. */
interface Registries {
  keymap: { registerLayer(layer: { commands: object[] }): void };
  slots: { register(plugin: { slots: Record<string, () => unknown> }): void };
}

function tui(api: TuiPluginApi): Promise<void> {
  const screen = new Screen(api);
  const { keymap, slots } = api as unknown as Registries;
  const badge = () => screen.renderBadge();
  const command = {
    namespace: "palette",
    name: "landstrip.sandbox",
    title: "Show or change the sandbox policy",
    slashName: "sandbox",
    run: () => screen.openMenu(),
  };
  const undo = {
    namespace: "palette",
    name: "landstrip.undo",
    title: UNDO_COMMAND.description,
    slashName: UNDO_COMMAND.name,
    run: () => screen.openUndo(),
  };
  keymap.registerLayer({ commands: [command, undo] });
  slots.register({ slots: { home_prompt_right: badge, session_prompt_right: badge } });
  api.lifecycle.onDispose(() => screen.close());
  return Promise.resolve();
}

export default { id: "landstrip", tui } satisfies TuiPluginModule;
