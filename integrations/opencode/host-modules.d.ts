/** The little that the TUI entry uses of two modules which OpenCode supplies at run time. */

declare module "solid-js" {
  export function createSignal<T>(value: T): [() => T, (value: T) => void];
}

declare module "@opentui/solid/jsx-runtime" {
  export function jsx(type: "box" | "text", properties: Record<string, unknown>): unknown;
}
