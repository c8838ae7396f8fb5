import { readJsonAnswer } from '../json-answer.ts';
import type { OneShot } from '../one-shot-types.ts';
import { CLAUDE_USER_SETTINGS_ONLY } from './claude.ts';

export const claudeOneShot: OneShot = {
  command: 'claude',
  invoke: ({ prompt, model, extraArgs }) => ({
    args: [
      ...['-p', '--output-format', 'json', '--tools', 'Read,Grep,Glob', '--no-session-persistence'],
      // `-p` asks for no trust, and would run the repository's hooks.
      ...CLAUDE_USER_SETTINGS_ONLY,
      ...(model ? ['--model', model] : []),
      ...extraArgs,
    ],
    stdin: prompt,
  }),
  read: readJsonAnswer,
};
