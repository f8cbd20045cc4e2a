/** The calls of a host's file tools, from their check to their end. */
import { Call } from "./call.ts";
import type { Sandbox } from "./sandbox.ts";

export interface ToolCall {
  call: Call;
  /** The real path that a search starts at. */
  root: string | undefined;
}

export type Check = (call: Call) => Promise<string | undefined>;

export class ToolCalls {
  private readonly sandbox: Sandbox;
  private readonly open = new Map<string, ToolCall>();

  constructor(sandbox: Sandbox) {
    this.sandbox = sandbox;
  }

  /** Throws if the call is denied. `check` gives the root if the tool searches. */
  async begin(tool: string, id: string, check: Check, signal?: AbortSignal): Promise<void> {
    const call = await Call.begin(this.sandbox, `the ${tool} tool`, signal);
    if (!call) return;
    try {
      const root = await check(call);
      this.end(id);
      this.open.set(id, { call, root });
    } catch (error) {
      call.release();
      throw error;
    }
  }

  end(id: string): ToolCall | undefined {
    const ended = this.open.get(id);
    this.open.delete(id);
    ended?.call.release();
    return ended;
  }

  endAll(): void {
    for (const id of this.open.keys()) this.end(id);
  }
}
