import { dirname } from 'node:path';
import { z } from 'zod';
import { errorMessage, jsonObjectsIn, usageIn } from '../json-answer.ts';
import type { Answer, OneShot } from '../types.ts';
import { projectTrust } from './codex.ts';

const messageSchema = z.object({ item: z.object({ type: z.literal('agent_message'), text: z.string() }) });

export const oneShot: OneShot = {
  invoke: ({ prompt, model, cwd, extraArgs, isConfined }) => ({
    args: [
      // A critic's sandbox is read-only already, and not every machine allows another inside it.
      ...[
        'exec',
        '--json',
        '-s',
        isConfined ? 'danger-full-access' : 'read-only',
        '--ephemeral',
        '--skip-git-repo-check',
      ],
      // The operator may have trusted the repository, whose root is at or above the working directory.
      ...['-c', projectTrust(withAncestors(cwd), 'untrusted')],
      // Untrusted, each command would need an approval that nobody is there to give. The sandbox still holds.
      ...['-c', 'approval_policy="never"'],
      ...(model ? ['--model', model] : []),
      ...extraArgs,
      '-',
    ],
    stdin: prompt,
  }),
  read: readEvents,
};

function withAncestors(folder: string): string[] {
  return folder === dirname(folder) ? [] : [folder, ...withAncestors(dirname(folder))];
}

/** An `error` event can be a mere warning, so only the end of the turn decides. */
function readEvents(stdout: string): Answer {
  const events = jsonObjectsIn(stdout);
  const output = events.flatMap((event) => messageSchema.safeParse(event).data?.item.text ?? []).at(-1) ?? '';
  const end = events.findLast(({ type }) => type === 'turn.completed' || type === 'turn.failed');
  const usage = usageIn(end ?? {});
  // Codex counts cached tokens as input too.
  if (usage) usage.inputTokens = Math.max(0, usage.inputTokens - usage.cacheReadTokens);
  if (end?.type === 'turn.completed') return { output, usage };
  const reason = errorMessage(end?.error ?? events.findLast(({ type }) => type === 'error'));
  return { output, usage, error: reason ?? 'its turn did not finish' };
}
