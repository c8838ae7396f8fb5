import { z } from 'zod';
import { AGENTS } from '../../../agents/registry.ts';
import { delaySeconds, nonEmptyText, program, scalarText, variableName } from '../../field-types.ts';
import { nearMiss } from '../../near-miss.ts';

export const builtInHarnesses: readonly string[] = [...AGENTS.keys()];

const placeholders = ['sessionId', 'prompt', 'promptFile'];

// Arguments may hold scripts, so braces are only wrong when they nearly spell a placeholder and are not a shell variable.
const harnessArgument = scalarText.superRefine((argument, context) => {
  for (const [written, name = ''] of argument.matchAll(/(?<!\$)\{([A-Za-z_][\w-]*)\}/g)) {
    const meant = nearMiss(name, placeholders);
    if (!meant || meant === name) continue;
    context.addIssue({ code: 'custom', message: `has the unknown placeholder ${written}. Did you mean {${meant}}?` });
  }
});

const pattern = z.string().superRefine((source, context) => {
  try {
    new RegExp(source);
  } catch (error) {
    context.addIssue({ code: 'custom', message: `does not compile. ${(error as Error).message}.` });
  }
});

export const harnessSchema = z.strictObject({
  command: program.optional().describe('The program. Required unless the name is `claude`, `codex` or `cursor`.'),
  args: z
    .array(harnessArgument)
    .prefault([])
    .describe('Arguments for a new conversation. `{sessionId}`, `{prompt}` and `{promptFile}` are filled in.'),
  resumeArgs: z
    .array(harnessArgument)
    .optional()
    .describe('Arguments that continue a conversation, in place of `args`.'),
  modelFlag: nonEmptyText.default('--model').describe("The argument before a model's name, when one is chosen."),
  readyPattern: pattern.optional().describe('Regular expression that the pane matches once the agent takes input.'),
  settleSeconds: delaySeconds.default(0.3).describe('Without `readyPattern`, how long the pane must stay unchanged.'),
  submitDelaySeconds: delaySeconds.default(0).describe('Pause between pasting a message and submitting it.'),
  escapeAt: z
    .enum(['all', 'paths', 'none'])
    .default('paths')
    .describe('Which `@` signs in a message to escape, so that they attach no file.'),
  env: z.record(variableName, scalarText).prefault({}).describe('Extra environment variables for the agent.'),
});

export const harnessesSchema = z.record(z.string(), harnessSchema).superRefine((harnesses, context) => {
  for (const [name, { command }] of Object.entries(harnesses)) {
    if (command !== undefined || builtInHarnesses.includes(name)) continue;
    const message = `is required, as only ${builtInHarnesses.join(', ')} are built in.`;
    context.addIssue({ code: 'custom', path: [name, 'command'], message });
  }
});

export const harnessTrustSchema = z.strictObject({
  enabled: z.boolean().default(true).describe("Answer the agent's folder trust dialog before it starts."),
  scope: z
    .enum(['workspace-root', 'directory'])
    .default('workspace-root')
    .describe("Trust the workspace root as well, or only the session's folder."),
  acceptBypassPermissions: z
    .enum(['auto', 'always', 'never'])
    .default('auto')
    .describe(
      'Accept the bypass-permissions disclaimer. `auto`: in the sandbox, or if the arguments ask for that mode.',
    ),
});
