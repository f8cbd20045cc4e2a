/** What an adapter tells the core about its agent. */

export interface Host {
  /** The folder that the agent started in. Relative policy paths start here. */
  project: string;
  globalConfig: string;
  projectConfig: string;
  /** What the host loads code or settings from, beyond the usual folders. */
  untouchable: string[];
  /** Logins, which no answer opens. */
  secrets: string[];
  /** What the host's own prompt sends the model to read: skills, manuals, saved output. */
  readable: string[];
  /** When the session's grants end: "until OpenCode exits". */
  sessionEnd: string;
  /** Settings from the host's own configuration, which outrank both files. */
  options?: { document: unknown; trusted: boolean };
  /** Set by a command-line flag. */
  disabled?: boolean;
}

export interface Question {
  title: string;
  lines: string[];
  /** A lone Enter picks the first, so that one must approve nothing. */
  choices: string[];
  /** The agent is waiting, and the user may be looking elsewhere. */
  urgent: boolean;
}

export interface Ui {
  /** False when nobody can answer. */
  readonly interactive: boolean;
  /** The chosen label, or undefined if the dialog was dismissed. */
  select(question: Question, signal?: AbortSignal): Promise<string | undefined>;
  input(title: string): Promise<string | undefined>;
  notify(message: string, level: "info" | "warning" | "error"): void;
  badge(text: string): void;
}
