const INVISIBLE = /[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

/** Spells out what could move the cursor, start a line of its own or reorder a dialog's text. */
export function visible(text: string): string {
  return text.replace(INVISIBLE, (found) => {
    return found === "\n" ? "\\n" : `\\u{${(found.codePointAt(0) ?? 0).toString(16)}}`;
  });
}

/** A name that is not UTF-8 arrives with U+FFFD in it, and that spelling is another file's name. */
export function isExact(name: string): boolean {
  return !name.includes("\uFFFD") && name.isWellFormed();
}

export function shorten(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length)}…` : text;
}

/** A policy entry for this one path, whatever wildcards its name holds. */
export function literal(path: string): string {
  return path.replace(/[*?[{]/g, "[$&]");
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function batches<T>(items: T[], size: number): T[][] {
  const count = Math.ceil(items.length / size);
  return Array.from({ length: count }, (_, index) => items.slice(index * size, (index + 1) * size));
}
