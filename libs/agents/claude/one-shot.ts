import { readJsonAnswer } from '../json-answer.ts';
import type { OneShot } from '../types.ts';

/** Keeps a repository's own settings, hooks and MCP servers from loading. */
export const USER_SETTINGS_ONLY = ['--setting-sources', 'user', '--strict-mcp-config'];

export const oneShot: OneShot = {
  invoke: ({ prompt, model, extraArgs }) => ({
    args: [
      ...['-p', '--output-format', 'json', '--tools', 'Read,Grep,Glob', '--no-session-persistence'],
      // `-p` asks for no trust, and would run the repository's hooks.
      ...USER_SETTINGS_ONLY,
      ...(model ? ['--model', model] : []),
      ...extraArgs,
    ],
    stdin: prompt,
  }),
  read: readJsonAnswer,
};
