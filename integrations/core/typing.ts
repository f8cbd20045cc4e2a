/**
 * Keeps what the user is typing out of a dialog that opens by itself. The dialog waits for a pause,
 * and gives way to the draft if a key comes too early to be an answer, or if it is text.
 */
import { setTimeout as sleep } from "node:timers/promises";

const PAUSE_MS = 800;
const NOTICE_MS = 600;

/** Focus, the mouse's motion, a key's release, and the terminal's replies. */
const NOT_A_KEY = /^\x1b(\[([IO]$|<3[2-5];|[\d;:]*:3[u~A-Z]$|\?|[\d;]*[Rt]$)|[\]P_].)/;
/** A character or Backspace, a paste, or a character in the kitty keyboard protocol. */
const TEXT = /^([^\0-\x1f]|\x1b\[200~|\x1b\[(3[2-9]|[4-9]\d|\d{3,4})[\d:]*(;[12](:\d)?[;\d]*)?u)/;

export class Typing {
  private lastKey = -Infinity;
  private open: { since: number; withdraw: AbortController } | undefined;

  /** Call before the input reaches the dialog. True if it is the draft's, and closed that. */
  press(input: string): boolean {
    if (NOT_A_KEY.test(input)) return false;
    this.lastKey = performance.now();
    const { open } = this;
    if (!open || (this.lastKey - open.since >= NOTICE_MS && !TEXT.test(input))) return false;
    this.open = undefined;
    open.withdraw.abort();
    return true;
  }

  /** `show` must close its dialog at once when its signal aborts. It may be called again. */
  async ask<T>(show: (signal: AbortSignal) => Promise<T>, signal?: AbortSignal) {
    while (!signal?.aborted) {
      const wait = this.lastKey + PAUSE_MS - performance.now();
      if (wait > 0) {
        await sleep(wait);
        continue;
      }
      const withdraw = new AbortController();
      const open = (this.open = { since: performance.now(), withdraw });
      const answer = await show(AbortSignal.any([withdraw.signal, ...(signal ? [signal] : [])]));
      if (this.open === open) this.open = undefined;
      if (!withdraw.signal.aborted) return answer;
    }
    return undefined;
  }
}
