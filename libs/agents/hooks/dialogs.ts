import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { z } from 'zod';
import { type Asked, LONGEST_REQUEST, questionSchema, type Ruling } from '../../domain/request.ts';
import { AgentFolder } from '../../sandbox/agent-files.ts';
import { DIALOG_FOLDER } from './script.ts';

// Both agents ask, and are answered, in the same form.

export const toolCallSchema = z.object({
  tool_name: z.string().catch(''),
  tool_input: z.record(z.string(), z.unknown()).catch({}),
  cwd: z.string().optional().catch(undefined),
});
export type ToolCall = z.infer<typeof toolCallSchema>;

const questionsSchema = z.array(questionSchema).min(1).max(10);

function questionsIn({ tool_name, tool_input }: ToolCall): z.infer<typeof questionsSchema> | undefined {
  const { data } = questionsSchema.safeParse(tool_name === 'AskUserQuestion' && tool_input.questions);
  return JSON.stringify(data ?? '').length <= LONGEST_REQUEST ? data : undefined;
}

const isPlan = ({ tool_name }: ToolCall): boolean => tool_name === 'ExitPlanMode';

/** One character more than a request may have is enough to refuse it. */
const bounded = (text: string): string => text.slice(0, LONGEST_REQUEST + 1);

export function askedIn(call: ToolCall): Asked {
  const { tool_name, tool_input, cwd } = call;
  const questions = questionsIn(call);
  if (questions) return { kind: 'question', questions };
  if (isPlan(call) && typeof tool_input.plan === 'string') return { kind: 'plan', text: bounded(tool_input.plan) };
  // A value's further lines are indented, so that none can pass for another field.
  const fields = Object.entries({ ...tool_input, 'in folder': cwd }).flatMap(([name, value]) =>
    value === undefined
      ? []
      : `${name}: ${(typeof value === 'string' ? value : JSON.stringify(value)).replaceAll('\n', '\n    ')}`,
  );
  return { kind: 'permission', text: bounded([tool_name, ...fields].join('\n')) };
}

/** A model words a command's description anew each time, and that changes nothing of what runs. */
export function digestOfCall(call: ToolCall): string {
  const { tool_name, tool_input, cwd } = call;
  const essence = tool_name === 'Bash' ? { ...tool_input, description: undefined, timeout: undefined } : tool_input;
  const parts = questionsIn(call) ?? (isPlan(call) ? tool_input.plan : [essence, cwd]);
  return createHash('sha256')
    .update(JSON.stringify([tool_name, parts]))
    .digest('hex')
    .slice(0, 32);
}

const FREE_HAND = [
  { type: 'setMode', mode: 'acceptEdits', destination: 'session' },
  { type: 'addRules', rules: [{ toolName: 'Bash' }], behavior: 'allow', destination: 'session' },
];

function decisionOn(call: ToolCall, { verb, by, words, answers = [] }: Ruling, freesPlan: boolean): object {
  if (verb === 'deny') return { behavior: 'deny', message: `Denied by ${by}${words ? `: ${words}` : '.'}` };
  // Without the input, a question or a plan stays open.
  const updatedInput = call.tool_input;
  const chosen = questionsIn(call)?.map(({ question }, at) => [question, answers[at]]);
  if (chosen) return { behavior: 'allow', updatedInput: { ...updatedInput, answers: Object.fromEntries(chosen) } };
  if (!isPlan(call)) return { behavior: 'allow' };
  return { behavior: 'allow', updatedInput, updatedPermissions: freesPlan ? FREE_HAND : undefined };
}

/**
 * Safe to repeat. Without a ruling the hook ends in silence, which leaves the dialog to the terminal.
 * With `freesPlan`, an approved plan is carried out with no further questions.
 */
export async function answerDialog(
  runFolder: string,
  dialogId: string,
  ruling: Ruling | undefined,
  freesPlan: boolean,
): Promise<void> {
  const run = new AgentFolder(runFolder);
  const path = join(DIALOG_FOLDER, dialogId);
  const call = toolCallSchema.safeParse(run.readJson(path)).data;
  if (call && ruling) {
    const output = { hookEventName: 'PermissionRequest', decision: decisionOn(call, ruling, freesPlan) };
    run.replace(`${path}.answer`, JSON.stringify({ hookSpecificOutput: output }));
  } else run.remove(path);
  run.ring(`${path}.bell`);
}
