import { claudeOneShot } from './claude/one-shot.ts';
import { codexOneShot } from './codex/one-shot.ts';
import { readJsonAnswer } from './json-answer.ts';
import type { OneShot } from './one-shot-types.ts';
import { fitsInArgument } from './prompt-argument.ts';

/** From Cursor's documentation; it has not been run. */
const cursorOneShot: OneShot = {
  command: 'cursor-agent',
  invoke: ({ prompt, promptFile, model, extraArgs }) => ({
    args: [
      ...['-p', '--output-format', 'json', '--mode', 'ask'],
      ...(model ? ['--model', model] : []),
      ...extraArgs,
      ...['--', fitsInArgument(prompt) ? prompt : `Read ${promptFile} and answer the request in it.`],
    ],
  }),
  read: readJsonAnswer,
};

const BUILT_IN = new Map([
  ['claude', claudeOneShot],
  ['codex', codexOneShot],
  ['cursor', cursorOneShot],
]);

export const ONE_SHOT_HARNESSES = [...BUILT_IN.keys()];

export function oneShotFor(harnessName: string): OneShot | undefined {
  return BUILT_IN.get(harnessName.toLowerCase());
}
