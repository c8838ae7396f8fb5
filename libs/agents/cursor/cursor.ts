import { driver as genericDriver } from '../generic/generic.ts';
import { readJsonAnswer } from '../json-answer.ts';
import { fitsInArgument } from '../prompt-argument.ts';
import type { Driver, OneShot, Setup } from '../types.ts';

// From Cursor's documentation; it has not been run.

export function driver(setup: Setup): Driver {
  return genericDriver({ ...setup, args: [...setup.args, ...setup.extraArgs, '{prompt}'], extraArgs: [] });
}

export const oneShot: OneShot = {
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
