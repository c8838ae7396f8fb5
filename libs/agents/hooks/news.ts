import { z } from 'zod';
import { MOST_STEPS, type PlanChange } from '../../domain/progress.ts';
import { askedText } from '../../domain/request.ts';
import type { AgentNews, Dialog, Signals } from '../../domain/session-state.ts';
import { messageIdsIn } from '../../text/marker.ts';
import { maskingObscures } from '../../text/mask-secrets.ts';
import { askedIn, digestOfCall, toolCallSchema } from './dialogs.ts';
import { DIALOG_RECORD, OPENING_PROMPT } from './script.ts';

// What a hook's record holds for the ticket.

/** An agent can write any number of records, and these are stored. */
const [MOST_NEWS, MOST_DIALOGS, MOST_HEARD] = [60, 20, 60];
const [LONGEST_ANSWER, LONGEST_STEP] = [60_000, 300];
const TURN_ENDS = ['Stop', 'StopFailure', 'Interrupt'];

const payloadSchema = toolCallSchema.extend({
  hook_event_name: z.string(),
  agent_id: z.string().optional().catch(undefined),
  prompt: z.string().catch(''),
  last_assistant_message: z.string().catch(''),
  background_tasks: z.array(z.unknown()).catch([]),
  tool_response: z.unknown().optional(),
});
type Payload = z.infer<typeof payloadSchema>;

const text = z.string().transform((whole) => whole.slice(0, LONGEST_STEP));
const status = z.enum(['pending', 'in_progress', 'completed', 'deleted']).optional();
const listSchema = z.array(z.object({ step: text.optional(), content: text.optional(), status }));
const taskSchema = z.object({ taskId: text.optional(), subject: text.optional(), status });
const createdSchema = z.object({ task: z.object({ id: text }) });

function planChangeIn({ tool_name, tool_input, tool_response }: Payload): PlanChange | undefined {
  if (tool_name === 'update_plan' || tool_name === 'TodoWrite') {
    const list = listSchema.safeParse(tool_input.plan ?? tool_input.todos).data?.slice(0, MOST_STEPS);
    const steps = list?.map(({ step, content, status }, at) => ({ id: String(at), text: step ?? content, status }));
    return steps && { isWhole: true, steps };
  }
  const task = /^Task(Create|Update)$/.test(tool_name) ? taskSchema.safeParse(tool_input).data : undefined;
  const id = task && (task.taskId ?? createdSchema.safeParse(tool_response).data?.task.id);
  return id ? { isWhole: false, steps: [{ id, text: task.subject, status: task.status }] } : undefined;
}

function newsIn(payload: Payload, dialogId: string | undefined, at: number): AgentNews | undefined {
  const { hook_event_name: event, prompt, last_assistant_message: answer } = payload;
  if (dialogId) {
    const asked = askedIn(payload);
    return {
      kind: 'asked',
      dialogId,
      digest: digestOfCall(payload),
      asked,
      isObscured: maskingObscures(askedText(asked)),
    };
  }
  if (payload.agent_id) return undefined;
  if (event === 'UserPromptSubmit') {
    // The end of a background command comes as a prompt too.
    const isTyped = messageIdsIn(prompt).length === 0 && prompt !== OPENING_PROMPT && !prompt.startsWith('<task-notif');
    return isTyped ? { kind: 'typed' } : undefined;
  }
  if (event === 'Stop' && answer.trim())
    return {
      kind: 'answered',
      text: answer.slice(0, LONGEST_ANSWER),
      at,
      isInterim: payload.background_tasks.length > 0,
    };
  const change = event === 'PostToolUse' ? planChangeIn(payload) : undefined;
  return change && { kind: 'planned', ...change };
}

/** After a Yes in the terminal the hook goes on waiting, so only what follows shows that its dialog is over. */
function endedBy(payload: Payload, dialogs: readonly Dialog[]): Dialog[] {
  const open = dialogs.filter(({ end }) => !end);
  if (TURN_ENDS.includes(payload.hook_event_name)) return open.filter(({ isSubagent }) => !isSubagent);
  if (payload.hook_event_name !== 'PostToolUse' || open.length === 0) return [];
  return open.filter(({ digest }) => digest === digestOfCall(payload)).slice(0, 1);
}

/** Adds what the record of this name holds, unless it has been read before. `mask` is given every text of the agent's. */
export function withNews(
  signals: Signals,
  record: { name: string; at: number; payload: unknown },
  mask: (text: string) => string,
): Signals {
  const { dialogs = [], news = [], heard = [] } = signals;
  const payload = payloadSchema.safeParse(record.payload).data;
  if (!payload || heard.includes(record.name)) return signals;
  const [, dialogId] = (dialogs.length < MOST_DIALOGS && DIALOG_RECORD.exec(record.name)) || [];
  const found = newsIn(payload, dialogId, record.at);
  // One that a full disk held back may be of an earlier turn.
  const ended = record.at < signals.at ? [] : endedBy(payload, dialogs);
  if (!found && ended.length === 0 && !TURN_ENDS.includes(payload.hook_event_name)) return signals;
  const masked: AgentNews[] = JSON.parse(JSON.stringify(found ? [found] : []), (_, value) =>
    typeof value === 'string' ? mask(value) : value,
  );
  const opened = dialogId ? [{ id: dialogId, digest: digestOfCall(payload), isSubagent: !!payload.agent_id }] : [];
  return {
    ...signals,
    dialogs: [
      ...dialogs.map((each): Dialog => (ended.includes(each) ? { ...each, end: 'terminal' } : each)),
      ...opened,
    ],
    news: [...news, ...masked].slice(-MOST_NEWS),
    heard: [...heard, record.name].slice(-MOST_HEARD),
  };
}
