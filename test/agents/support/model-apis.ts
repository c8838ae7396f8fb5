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

/** One thing that the model does. `approve` runs a command in a way that needs approval, and `say` ends the turn. */
export type Step = Partial<
  Record<'run' | 'approve' | 'plan' | 'planFile' | 'tool' | 'say', string> & { ask: true; input: object }
>;

export const messagesApi = {
  usage: { inputTokens: 120, outputTokens: 9, cacheReadTokens: 30, cacheWriteTokens: 5 },
  limitError: { type: 'error', error: { type: 'rate_limit_error', message: 'usage limit reached' } },

  read({ messages, tools = [] }) {
    const news = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1);
    const blocks = news.flatMap(({ content }) => content);
    const answered = blocks.findLast(({ type }) => type === 'tool_result')?.tool_use_id;
    return { history: messages, news, prompt: lastUserText(news), isMain: tools.length > 0, tools, answered };
  },

  /** The call that a step makes. A tool that is not on offer keeps its bare name, which the agent refuses. */
  callOf({ run, approve, ask, plan, planFile, tool, input }: Step, tools, history: string) {
    const file_path = history.match(/\/[\w./-]+\/plans\/[\w-]+\.md/g)?.at(-1);
    if (planFile) return { name: 'Write', input: { file_path, content: planFile } };
    if (ask) return { name: 'AskUserQuestion', input: { questions: [QUESTION] } };
    if (plan) return { name: 'TaskCreate', input: { subject: plan, description: plan } };
    if (tool) return { name: tools.find(({ name }) => name.endsWith(`__${tool}`))?.name ?? tool, input };
    return { name: 'Bash', input: { command: run ?? approve } };
  },

  answer({ call, callId, text }) {
    const usage = { input_tokens: 120, output_tokens: 9, cache_read_input_tokens: 30, cache_creation_input_tokens: 5 };
    const [content_block, delta] = call
      ? [
          { type: 'tool_use', id: callId, name: call.name, input: {} },
          { type: 'input_json_delta', partial_json: JSON.stringify(call.input) },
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
      { type: 'message_delta', delta: { stop_reason: call ? 'tool_use' : 'end_turn' }, usage },
      { type: 'message_stop' },
    ];
  },
};

export const responsesApi = {
  // This API counts cached tokens as part of the input; the sum is kept without them.
  usage: { inputTokens: 120, outputTokens: 9, cacheReadTokens: 30, cacheWriteTokens: 0 },
  limitError: { error: { type: 'usage_limit_reached', message: 'usage limit reached' } },

  read({ input, text, tools = [] }) {
    const news = input.slice(
      input.findLastIndex(({ role, type }) => role === 'assistant' || type === 'function_call') + 1,
    );
    // Codex has a hidden thread that writes the conversation's title.
    const isMain = !text?.format?.schema?.properties?.title;
    const answered = news.findLast(({ type }) => type === 'function_call_output')?.call_id;
    return { history: input, news, prompt: lastUserText(news), isMain, tools, answered };
  },

  callOf({ run, approve, plan, tool, input }: Step, tools) {
    if (plan) return { name: 'update_plan', input: { plan: [{ step: plan, status: 'pending' }] } };
    const server = tools.find((each) => each.type === 'namespace' && each.tools.some(({ name }) => name === tool));
    if (tool) return { name: tool, namespace: server?.name, input };
    const approval = approve && { sandbox_permissions: 'require_escalated', justification: 'the test asks' };
    return { name: 'exec_command', input: { cmd: run ?? approve, yield_time_ms: 30_000, ...approval } };
  },

  answer({ call, callId: call_id, text }) {
    const item = call
      ? {
          type: 'function_call',
          call_id,
          name: call.name,
          namespace: call.namespace,
          arguments: JSON.stringify(call.input),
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
