import type { Command } from 'commander';
import { connectApi } from '../../api-client.ts';
import { CliError } from '../../cli-error.ts';
import { readText } from '../../input.ts';
import { ask, comment, openPull } from './verbs.ts';

type Flag = 'workItem' | 'pullRequest' | 'replyTo' | 'body' | 'bodyFile' | 'question' | 'questionFile';
type Options = Partial<Record<Flag, string>>;

export async function postComment(text: string | undefined, options: Options, command: Command): Promise<void> {
  const { workItem: ref, pullRequest, replyTo } = options;
  if (text !== undefined && options.body !== undefined)
    throw new CliError(2, 'give the comment once: put it in quotes after --body');
  const body = await readText('body', text ?? options.body, options.bodyFile);
  console.log(await comment(connectApi(command), { ref, pullRequest, replyTo, body }));
}

export async function askQuestion(text: string | undefined, options: Options, command: Command): Promise<void> {
  if (text !== undefined && options.question !== undefined)
    throw new CliError(2, 'give the question once: put it in quotes after --question');
  const question = await readText('question', text ?? options.question, options.questionFile);
  console.log(await ask(connectApi(command), { ref: options.workItem, question }));
}

export async function proposePull(
  options: Options & { title: string; draft?: boolean; ready?: boolean },
  command: Command,
): Promise<void> {
  const { workItem: ref, title, draft, ready } = options;
  const body = await readText('body', options.body, options.bodyFile);
  console.log(await openPull(connectApi(command), { ref, title, body, draft: ready ? false : draft }));
}
