import type { Command } from 'commander';
import { commentOutcomeSchema } from '../../../../libs/api/agent-comment.ts';
import { connectApi } from '../../api-client.ts';
import { CliError } from '../../cli-error.ts';
import { readText } from '../../read-text.ts';

interface AskOptions {
  workItem?: string;
  question?: string;
  questionFile?: string;
}

export async function askQuestion(text: string | undefined, options: AskOptions, command: Command): Promise<void> {
  if (text !== undefined && options.question !== undefined)
    throw new CliError(2, 'give the question once: put it in quotes after --question');
  const question = await readText('question', text ?? options.question, options.questionFile);
  const request = { ref: options.workItem, question };
  const { url } = await connectApi(command).post('/sessions/ask', request, commentOutcomeSchema);
  console.log(url ?? 'GitHub has not taken the question yet. It is queued and will be posted; do not ask it again.');
  console.log('The work item is awaiting input. The answer will arrive as a message.');
}
