import { commentOutcomeSchema, pullOutcomeSchema } from '../../../../libs/api/requests.ts';
import { maskSecrets, secretsIn } from '../../../../libs/text/mask-secrets.ts';
import type { ApiClient } from '../../api-client.ts';
import { postOnce } from '../../post-once.ts';

// An agent's verbs, for its commands and its tools alike. Each resolves with what to tell it.

interface Comment {
  ref?: string;
  body: string;
  pullRequest?: string;
  replyTo?: string;
  whereAsked?: boolean;
}

export async function comment(api: ApiClient, request: Comment): Promise<string> {
  const { url } = await postOnce(
    api,
    '/sessions/comment',
    { ...request, body: masked(request.body) },
    commentOutcomeSchema,
  );
  return url ?? 'The comment is not on the ticket yet. It is queued and will be posted; do not send it again.';
}

export async function ask(api: ApiClient, { ref, question }: { ref?: string; question: string }): Promise<string> {
  const { url } = await postOnce(api, '/sessions/ask', { ref, question: masked(question) }, commentOutcomeSchema);
  const posted = url ?? 'The question is not on the ticket yet. It is queued and will be posted; do not ask it again.';
  return `${posted}\nThe work item is awaiting input. The answer will arrive as a message.`;
}

export async function openPull(
  api: ApiClient,
  request: { ref?: string; title: string; body: string; draft?: boolean },
): Promise<string> {
  const text = { title: masked(request.title), body: masked(request.body) };
  const { url, lines } = await postOnce(api, '/sessions/pr', { ...request, ...text }, pullOutcomeSchema);
  return [url ?? [], lines].flat().join('\n');
}

/** The services mask the secrets that they know, but only this process sees the agent's own. */
function masked(text: string): string {
  return maskSecrets(text, secretsIn(process.env));
}
