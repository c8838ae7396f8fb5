import type { Command } from 'commander';
import { commentOutcomeSchema } from '../../../../libs/api/requests.ts';
import { maskSecrets, secretsIn } from '../../../../libs/text/mask-secrets.ts';
import { connectApi } from '../../api-client.ts';
import { CliError } from '../../cli-error.ts';
import { readText } from '../../input.ts';
import { postOnce } from '../../post-once.ts';

type Options = Partial<Record<'workItem' | 'pullRequest' | 'body' | 'bodyFile' | 'question' | 'questionFile', string>>;

export async function postComment(text: string | undefined, options: Options, command: Command): Promise<void> {
  if (text !== undefined && options.body !== undefined)
    throw new CliError(2, 'give the comment once: put it in quotes after --body');
  const body = masked(await readText('body', text ?? options.body, options.bodyFile));
  const request = { ref: options.workItem, pullRequest: options.pullRequest, body };
  const { url } = await postOnce(connectApi(command), '/sessions/comment', request, commentOutcomeSchema);
  console.log(url ?? 'The comment is not on the ticket yet. It is queued and will be posted; do not send it again.');
}

export async function askQuestion(text: string | undefined, options: Options, command: Command): Promise<void> {
  if (text !== undefined && options.question !== undefined)
    throw new CliError(2, 'give the question once: put it in quotes after --question');
  const question = masked(await readText('question', text ?? options.question, options.questionFile));
  const request = { ref: options.workItem, question };
  const { url } = await postOnce(connectApi(command), '/sessions/ask', request, commentOutcomeSchema);
  console.log(url ?? 'The question is not on the ticket yet. It is queued and will be posted; do not ask it again.');
  console.log('The work item is awaiting input. The answer will arrive as a message.');
}

/** The services mask the secrets that they know, but only this process sees the agent's own. */
function masked(text: string): string {
  return maskSecrets(text, secretsIn(process.env));
}
