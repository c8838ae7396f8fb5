import type { ApiClient } from '../../api-client.ts';
import type * as verbs from './verbs.ts';

interface Parameter {
  type: 'string' | 'boolean';
  description?: string;
}

export interface Tool<Input = Record<string, unknown>> {
  name: string;
  description: string;
  inputSchema: { type: 'object'; properties: Record<string, Parameter>; required: string[] };
  /** It is handed the verbs, so that listing the tools loads none of their code. */
  call(verb: typeof verbs, api: ApiClient, input: Input): Promise<string>;
}

const comment: Tool<{ body: string; replyTo?: string }> = {
  name: 'comment',
  description: 'Post a comment. Without replyTo it goes where you were last asked something.',
  inputSchema: {
    type: 'object',
    properties: {
      body: { type: 'string', description: 'Markdown.' },
      replyTo: {
        type: 'string',
        description:
          "The id in a message's header, or a comment's address. A review comment is answered in its thread.",
      },
    },
    required: ['body'],
  },
  call: (verb, api, { body, replyTo }) => verb.comment(api, { body, replyTo, whereAsked: true }),
};

const ask: Tool<{ question: string }> = {
  name: 'ask',
  description: 'Ask a question on the ticket. Then end your turn: the answer arrives as a message.',
  inputSchema: { type: 'object', properties: { question: { type: 'string' } }, required: ['question'] },
  call: (verb, api, { question }) => verb.ask(api, { question }),
};

const openPr: Tool<{ title: string; body: string; draft?: boolean }> = {
  name: 'open_pr',
  description:
    'Push your commits, and open the pull request for this work or update it. Test and commit first. Safe to repeat.',
  inputSchema: {
    type: 'object',
    properties: {
      title: { type: 'string' },
      body: {
        type: 'string',
        description:
          "Markdown, following the repository's pull request template. The line that closes the issue is added.",
      },
      draft: { type: 'boolean', description: 'True for a draft. False marks a draft as ready.' },
    },
    required: ['title', 'body'],
  },
  call: (verb, api, { title, body, draft }) => verb.openPull(api, { title, body, draft }),
};

export const TOOLS: readonly Tool[] = [comment, ask, openPr];

/** Throws unless the arguments fit the tool's schema. */
export function inputFor({ name, inputSchema }: Tool, given: unknown): Record<string, unknown> {
  const input: Record<string, unknown> = Object(given);
  const problems = Object.entries(inputSchema.properties)
    .filter(([key]) => input[key] !== undefined || inputSchema.required.includes(key))
    .flatMap(([key, { type }]) => (typeof input[key] === type ? [] : `${key} must be a ${type}`));
  if (problems.length > 0) throw new Error(`${name} was not called: ${problems.join(', and ')}`);
  return input;
}
