import type { Command } from 'commander';
import { commentOutcomeSchema } from '../../../../libs/api/agent-comment.ts';
import { connectApi } from '../../api-client.ts';
import { CliError } from '../../cli-error.ts';
import { readText } from '../../read-text.ts';

interface CommentOptions {
  workItem?: string;
  pullRequest?: string;
  body?: string;
  bodyFile?: string;
}

export async function postComment(text: string | undefined, options: CommentOptions, command: Command): Promise<void> {
  if (text !== undefined && options.body !== undefined)
    throw new CliError(2, 'give the comment once: put it in quotes after --body');
  const body = await readText('body', text ?? options.body, options.bodyFile);
  const { url } = await connectApi(command).post(
    '/sessions/comment',
    { ref: options.workItem, pullRequest: options.pullRequest, body },
    commentOutcomeSchema,
  );
  console.log(url ?? 'GitHub has not taken the comment yet. It is queued and will be posted; do not send it again.');
}
