import type { BuiltInAgent, OneShot } from './types.ts';

export interface Registered {
  program: string;
  /** Means the same as `--model`. */
  shortModelFlag?: string;
  load(): Promise<BuiltInAgent>;
  /** Absent if it cannot be a critic. */
  loadOneShot?(): Promise<{ oneShot: OneShot }>;
  /** It sets these for its children, and misbehaves if it inherits them. */
  variables?: readonly string[];
}

/** The built-in harnesses, most preferred first. Every command loads this, so each is loaded only when used. */
export const AGENTS: ReadonlyMap<string, Registered> = new Map(
  Object.entries<Registered>({
    claude: {
      program: 'claude',
      load: () => import('./claude/claude.ts'),
      loadOneShot: () => import('./claude/one-shot.ts'),
      variables: ['CLAUDECODE'],
    },
    codex: {
      program: 'codex',
      shortModelFlag: '-m',
      load: () => import('./codex/codex.ts'),
      loadOneShot: () => import('./codex/one-shot.ts'),
    },
    cursor: {
      program: 'cursor-agent',
      load: () => import('./cursor/cursor.ts'),
      loadOneShot: () => import('./cursor/cursor.ts'),
    },
  }),
);

export const AGENT_VARIABLES = [...AGENTS.values()].flatMap(({ variables = [] }) => variables);

export function isKnownHarness({ harnesses }: { harnesses: object }, name: string): boolean {
  return AGENTS.has(name) || Object.hasOwn(harnesses, name);
}
