import { z } from 'zod';

/** How an operator's action went. It comes with status 200 even when it failed. */
export const actionOutcomeSchema = z.object({
  exitCode: z.literal([0, 1]),
  messages: z.array(z.object({ stream: z.enum(['out', 'err']), text: z.string() })),
});
export type ActionOutcome = z.infer<typeof actionOutcomeSchema>;

export function succeeded(...lines: string[]): ActionOutcome {
  return { exitCode: 0, messages: lines.map((text) => ({ stream: 'out', text })) };
}

export function failed(...lines: string[]): ActionOutcome {
  return { exitCode: 1, messages: lines.map((text) => ({ stream: 'err', text })) };
}

export function warned(...lines: string[]): ActionOutcome {
  return { ...failed(...lines.map((text) => `warning: ${text}`)), exitCode: 0 };
}

/** Fails if any part did. A part whose condition is not met is left out. */
export function combined(...optional: (ActionOutcome | false | '' | undefined)[]): ActionOutcome {
  const parts = optional.filter((part) => typeof part === 'object');
  return {
    exitCode: parts.some(({ exitCode }) => exitCode !== 0) ? 1 : 0,
    messages: parts.flatMap(({ messages }) => messages),
  };
}
