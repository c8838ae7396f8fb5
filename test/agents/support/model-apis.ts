import { randomUUID } from 'node:crypto';

// The two wire formats, as far as Claude Code and Codex need them.

const textsOf = (content) =>
  typeof content === 'string' ? [content] : (content ?? []).flatMap(({ text }) => text ?? []);
const lastUserText = (items) =>
  items
    .filter(({ role }) => role === 'user')
    .flatMap(({ content }) => textsOf(content))
    .at(-1) ?? '';
const newId = (prefix: string) => `${prefix}_${randomUUID().replaceAll('-', '')}`;

const QUESTION = {
  question: 'Which one?',
  header: 'Choice',
  multiSelect: false,
  options: ['Left', 'Right'].map((label) => ({ label, description: label })),
};

export const messagesApi = {
  usage: { inputTokens: 120, outputTokens: 9, cacheReadTokens: 30, cacheWriteTokens: 5 },
  limitError: { type: 'error', error: { type: 'rate_limit_error', message: 'usage limit reached' } },

  read({ messages, tools = [] }) {
    const news = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1);
    return { history: messages, news, prompt: lastUserText(news), isMain: tools.length > 0 };
  },

  answer({ word, command, text }) {
    const [name, input] = word === 'ASK' ? ['AskUserQuestion', { questions: [QUESTION] }] : ['Bash', { command }];
    const usage = { input_tokens: 120, output_tokens: 9, cache_read_input_tokens: 30, cache_creation_input_tokens: 5 };
    const [content_block, delta] = word
      ? [
          { type: 'tool_use', id: newId('toolu'), name, input: {} },
          { type: 'input_json_delta', partial_json: JSON.stringify(input) },
        ]
      : [
          { type: 'text', text: '' },
          { type: 'text_delta', text },
        ];
    return [
      {
        type: 'message_start',
        message: {
          id: newId('msg'),
          type: 'message',
          role: 'assistant',
          model: 'claude-sonnet-4-5',
          content: [],
          usage,
        },
      },
      { type: 'content_block_start', index: 0, content_block },
      { type: 'content_block_delta', index: 0, delta },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason: word ? 'tool_use' : 'end_turn' }, usage },
      { type: 'message_stop' },
    ];
  },
};

export const responsesApi = {
  // This API counts cached tokens as part of the input; the sum is kept without them.
  usage: { inputTokens: 120, outputTokens: 9, cacheReadTokens: 30, cacheWriteTokens: 0 },
  limitError: { error: { type: 'usage_limit_reached', message: 'usage limit reached' } },

  read({ input, text }) {
    const news = input.slice(
      input.findLastIndex(({ role, type }) => role === 'assistant' || type === 'function_call') + 1,
    );
    // Codex has a hidden thread that writes the conversation's title.
    return { history: input, news, prompt: lastUserText(news), isMain: !text?.format?.schema?.properties?.title };
  },

  answer({ word, command, text }) {
    const approval = word === 'APPROVE' && { sandbox_permissions: 'require_escalated', justification: 'the test asks' };
    const item = word
      ? {
          type: 'function_call',
          call_id: newId('call'),
          name: 'exec_command',
          arguments: JSON.stringify({ cmd: command, ...approval }),
        }
      : { type: 'message', id: newId('msg'), role: 'assistant', content: [{ type: 'output_text', text }] };
    const id = newId('resp');
    const usage = {
      input_tokens: 150,
      input_tokens_details: { cached_tokens: 30 },
      output_tokens: 9,
      total_tokens: 159,
    };
    return [
      { type: 'response.created', response: { id } },
      { type: 'response.output_item.done', item },
      { type: 'response.completed', response: { id, usage } },
    ];
  },
};
