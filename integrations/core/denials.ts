/** Why something stayed denied, in words for the model. */
import { phrase, type Target } from "./target.ts";

export type Cause = "rejected" | "fixed" | "secret" | "unasked";

export interface Denial {
  target: Target;
  cause: Cause;
}

const LISTED = 5;

const OPENINGS: Record<Cause, string> = {
  rejected: "The user rejected the request",
  fixed: "The sandbox denies permission",
  secret: "The sandbox denies permission",
  unasked: "The sandbox denies permission",
};

const ADVICE: Record<Cause, string> = {
  rejected: "Do not try another way to get it.",
  fixed: "This protection is fixed. If the task needs it, ask the user to do that step.",
  secret: "Secrets are hidden. Only the user can open one, by adding a rule in /sandbox.",
  unasked: "The user was not asked.",
};

export function sentence(cause: Cause, targets: Target[], detail = ""): string {
  const more = targets.length > LISTED ? `, and ${targets.length - LISTED} more` : "";
  const listed = targets.slice(0, LISTED).map(phrase).join(", ");
  return `${OPENINGS[cause]} to ${listed}${more}${detail}. ${ADVICE[cause]}`;
}

/** One for each cause. */
export function sentences(denials: Denial[]): string[] {
  return [...new Set(denials.map(({ cause }) => cause))].map((cause) => {
    const targets = denials.filter((denial) => denial.cause === cause).map(({ target }) => target);
    return sentence(cause, targets);
  });
}
