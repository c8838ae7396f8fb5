#!/usr/bin/env node
import { CommanderError } from 'commander';
import { ConfigError } from '../../libs/config/config-error.ts';
import { errorText } from '../../libs/text/error-text.ts';
import { CliError } from './cli-error.ts';
import { createProgram } from './program.ts';

const TEXT_FLAGS = ['--text', '--title', '--body', '--question', '--prompt', '--finding', '--reason'];
const LIKE_A_GLOBAL_OPTION = /^(-c|--version$|--config=)/;

/** Global options are read anywhere, so a text such as `-c is ignored` has to be joined to its flag. */
function bindTextValues(words: readonly string[]): string[] {
  const bound: string[] = [];
  for (const word of words) {
    const isText = TEXT_FLAGS.includes(bound.at(-1) ?? '') && LIKE_A_GLOBAL_OPTION.test(word);
    bound.push(isText ? `${bound.pop()}=${word}` : word);
  }
  return bound;
}

// The reader left early, as `| head` does. A failure is still a failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) =>
  process.exit(error.code === 'EPIPE' ? process.exitCode : 1),
);

try {
  await createProgram().parseAsync(bindTextValues(process.argv.slice(2)), { from: 'user' });
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else {
    console.error(`the-loop: ${errorText(error)}`);
    if (error instanceof CliError) process.exitCode = error.exitCode;
    else process.exitCode = error instanceof ConfigError ? 2 : 1;
  }
}
