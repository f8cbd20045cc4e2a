/**
 * A script that stands in for OpenCode's shell. That covers typed commands, and leaves the
 * transcript and the user's bash permissions to see each command as it was written.
 *
 * The script connects back over loopback, proves itself with a secret that commands cannot read,
 * and is told what to run. The connection then serves as landstrip's query socket.
 */
import { randomUUID, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";
import { basename } from "node:path";

import { findProgram } from "../core/search.ts";
import type { Command, Shell } from "../core/shell.ts";
import { discard, scratchFile } from "../core/state.ts";
import { messageOf } from "../core/text.ts";
import type { Conversations } from "./conversations.ts";

/** Holds the ids of the session and the call, with a space between them. */
export const CALL_VARIABLE = "LANDSTRIP_CALL";

const GREETING_MS = 30_000;
const GREETING_LIMIT = 4 << 20;

/** With -p, bash reads no start-up file and takes no function from the environment. */
function script(bash: string, port: number, secret: string): string {
  return `#!${bash} -p
exec 3<>/dev/tcp/127.0.0.1/${port} || exit 126
printf '%s\\0' ${secret} "$${CALL_VARIABLE}" "$PWD" "\${2-}" >&3
unset ${CALL_VARIABLE}
words=()
while IFS= read -r -d '' word <&3 && [ -n "$word" ]; do words+=("$word"); done
case \${words[0]-} in
confined) cd -- "\${words[1]}" && exec "\${words[@]:2}" "$@" ;;
bare) exec "\${words[1]}" "$@" 3>&- ;;
esac
printf '%s\\n' "\${words[1]-The sandbox did not answer, so nothing runs.}" >&2
exit 126
`;
}

function systemBash(): string {
  if (process.platform === "win32") throw new Error("the plugin does not support Windows");
  return findProgram("bash", ["/bin", "/usr/bin"]);
}

/** As OpenCode chooses it: the models do not write for fish or nu. */
function realShell(configured: string | undefined): string {
  const shell = configured ?? process.env.SHELL;
  if (!shell || ["fish", "nu"].includes(basename(shell))) return systemBash();
  if (!shell.includes("/")) return findProgram(shell);
  return existsSync(shell) ? shell : systemBash();
}

function reply(socket: Socket, words: string[]): void {
  socket.write([...words, ""].map((word) => `${word}\0`).join(""));
}

export class Launcher {
  /** The model's commands that are about to run, by call id. */
  readonly expected = new Set<string>();
  path = "";
  private readonly shell: Shell;
  private readonly conversations: Conversations;
  private readonly program: string;
  private readonly secret = randomUUID();
  private readonly server: Server = createServer((socket) => this.accept(socket));

  constructor(shell: Shell, conversations: Conversations, configured: string | undefined) {
    this.conversations = conversations;
    this.shell = shell;
    this.program = realShell(configured);
  }

  async start(): Promise<void> {
    const bash = systemBash();
    await once(this.server.listen(0, "127.0.0.1").unref(), "listening");
    const { port } = this.server.address() as AddressInfo;
    // Under a known shell's name, OpenCode would have it load the hidden start-up files.
    const name = `sandboxed-${basename(this.program)}`;
    this.path = scratchFile(name, script(bash, port, this.secret), 0o700);
  }

  stop(): void {
    this.server.close();
    if (this.path) discard(this.path);
  }

  private knows(secret: string): boolean {
    const [given, own] = [Buffer.from(secret), Buffer.from(this.secret)];
    return given.length === own.length && timingSafeEqual(given, own);
  }

  private originOf(ids: string): Pick<Command, "conversation" | "callId"> {
    const [sessionId = "", id = ""] = ids.split(/ (.*)/s);
    const callId = this.expected.delete(id) ? id : undefined;
    return { conversation: this.conversations.of(sessionId), callId };
  }

  private accept(socket: Socket): void {
    const drop = () => socket.destroy();
    let greeting = Buffer.alloc(0);
    const read = (data: Buffer) => {
      greeting = Buffer.concat([greeting, data]);
      const [secret = "", ids = "", cwd = "", text = "", end] = greeting.toString().split("\0");
      if (end === undefined && greeting.length < GREETING_LIMIT) return;
      socket.off("data", read).setTimeout(0);
      if (end === undefined || !this.knows(secret)) drop();
      else void this.launch(socket, { text, cwd, ...this.originOf(ids) });
    };
    socket.setNoDelay().unref().setTimeout(GREETING_MS, drop).on("error", drop).on("data", read);
  }

  private async launch(socket: Socket, command: Command): Promise<void> {
    const gone = new AbortController();
    socket.once("close", () => gone.abort());
    try {
      const confinement = await this.shell.confine(command, gone.signal);
      if (gone.signal.aborted) {
        confinement?.release();
      } else if (confinement) {
        confinement.serve(socket);
        reply(socket, ["confined", confinement.cwd, ...confinement.prefix, this.program]);
      } else {
        reply(socket, ["bare", this.program]);
      }
    } catch (error) {
      reply(socket, ["refused", messageOf(error)]);
    }
  }
}
