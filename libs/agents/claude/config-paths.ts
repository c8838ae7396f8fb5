import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

export function claudeFolder(env: NodeJS.ProcessEnv): string {
  return env.CLAUDE_CONFIG_DIR || join(env.HOME || homedir(), '.claude');
}

/** The file that holds Claude Code's project trust. */
export function claudeConfigFile(env: NodeJS.ProcessEnv): string {
  const legacy = join(claudeFolder(env), '.config.json');
  return existsSync(legacy) ? legacy : join(env.CLAUDE_CONFIG_DIR || env.HOME || homedir(), '.claude.json');
}
