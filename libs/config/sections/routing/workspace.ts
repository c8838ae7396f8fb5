import { z } from 'zod';
import { argumentList, filePath, nonEmptyText, periodSeconds, program } from '../../field-types.ts';

const defaultTimeoutSeconds = 600;

const commandSchema = z.strictObject({
  command: program.describe('The program. A relative path is relative to the checkout.'),
  args: argumentList.prefault([]).describe('Its arguments.'),
  timeoutSeconds: periodSeconds.default(defaultTimeoutSeconds).describe('Its time limit.'),
});

export type WorkspaceCommand = z.output<typeof commandSchema>;

function inShell(script: string): WorkspaceCommand {
  return { command: 'sh', args: ['-c', script], timeoutSeconds: defaultTimeoutSeconds };
}

const commandList = z
  .array(
    z
      .union([nonEmptyText, commandSchema], 'must be a shell line, or a section with command and args.')
      .transform((entry) => (typeof entry === 'string' ? inShell(entry) : entry)),
  )
  .prefault([]);

export const workspaceSchema = z.strictObject({
  root: filePath
    .optional()
    .describe(
      'Folder for checkouts. Unset: `<state.root>/workspace`, or no checkouts if `routing.spawnWorkdir` is set.',
    ),
  strategy: z.enum(['worktree', 'clone']).default('worktree').describe('How each work item gets its checkout.'),
  cloneProtocol: z.enum(['https', 'ssh']).default('https').describe('Kind of URL to clone from.'),
  defaultHost: nonEmptyText.default('github.com').describe('Host of a repository whose event names none.'),
  keepCheckoutOnClose: z.boolean().default(false).describe('Keep the checkout when its session closes.'),
  gitBinary: program.default('git').describe('The git program.'),
  setup: commandList.describe('Commands to run in a new checkout. A plain string runs as `sh -c <string>`.'),
  teardown: commandList.describe('Commands to run before a checkout is removed, written like `setup`.'),
});
