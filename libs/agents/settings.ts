import type { Config } from '../config/schema.ts';

export type HarnessSettings = Config['routing']['harnesses'][string];

/** How an operator has set up a built-in harness. */
export interface BuiltInSettings {
  command: string;
  args: readonly string[];
  env: Record<string, string>;
  /** The environment that the agent will run in, which says where its own files are. */
  hostEnv: NodeJS.ProcessEnv;
}
