import { z } from 'zod';
import { allowedHostSchema } from '../../../sandbox/gateway/address.ts';
import {
  argumentList,
  delaySeconds,
  filePath,
  nonEmptyText,
  periodSeconds,
  program,
  section,
} from '../../field-types.ts';

export const tmuxSchema = section('The tmux server and its sessions.', {
  socket: filePath
    .optional()
    .describe(
      "A socket path, or a name without a slash as for `tmux -L`. Unset: a server of this installation's own. `default`: the user's default server.",
    ),
  binary: program.default('tmux').describe('The tmux program.'),
  commandTimeoutSeconds: periodSeconds.default(10).describe('Time limit for one tmux command.'),
  keepSessionOnClose: z.boolean().default(true).describe('Leave a closed session in tmux for reading.'),
  killHarnessOnClose: z.boolean().default(true).describe('End the agent in a session that is kept.'),
  harnessKillGraceSeconds: delaySeconds.default(5).describe('Time between SIGTERM and SIGKILL.'),
  remainOnExit: z.boolean().default(true).describe('Keep the pane when the agent exits.'),
  resumeOnRespawn: z.boolean().default(true).describe('Continue the earlier conversation when a session is respawned.'),
  resumeProbeSeconds: delaySeconds.default(2).describe('How long a resumed agent must live to count as started.'),
});

const pathList = z.array(filePath.min(1)).prefault([]);

export const sandboxSchema = section('What confines agents, setup commands and critics.', {
  enabled: z
    .boolean()
    .default(true)
    .describe("Confine agents, setup commands and critics. False gives them all of this user's access."),
  allowHosts: z
    .array(allowedHostSchema)
    .prefault([])
    .describe(
      'What agents may reach besides the model: `host`, `host:port` or `*.domain`, a loopback service included.',
    ),
  readPaths: pathList.describe('Further folders or files that agents may read.'),
  writePaths: pathList.describe('Further folders or files that agents may write.'),
  shareLogin: z
    .boolean()
    .default(false)
    .describe("Let agents read and refresh the operator's browser login to the model."),
});

const defaultTimeoutSeconds = 600;

const commandSchema = z.strictObject({
  command: program.describe('The program. A relative path is relative to the checkout.'),
  args: argumentList.prefault([]).describe('Its arguments.'),
  timeoutSeconds: periodSeconds.default(defaultTimeoutSeconds).describe('Its time limit.'),
});

function inShell(script: string): z.output<typeof commandSchema> {
  return { command: 'sh', args: ['-c', script], timeoutSeconds: defaultTimeoutSeconds };
}

const commandList = z
  .array(
    z
      .union([nonEmptyText, commandSchema], 'must be a shell line, or a section with command and args.')
      .transform((entry) => (typeof entry === 'string' ? inShell(entry) : entry)),
  )
  .prefault([]);

export const workspaceSchema = section('A checkout for each work item.', {
  root: filePath
    .optional()
    .describe(
      'Folder for checkouts. Unset: `<state.root>/workspace`, or no checkouts if `routing.spawnWorkdir` is set.',
    ),
  strategy: z
    .enum(['worktree', 'clone'])
    .default('worktree')
    .describe("`worktree` borrows the objects of the repository's mirror; `clone` copies them."),
  cloneProtocol: z.enum(['https', 'ssh']).default('https').describe('Kind of URL to clone from.'),
  keepCheckoutOnClose: z.boolean().default(false).describe('Keep the checkout when its session closes.'),
  setAsideDays: z
    .number()
    .min(0)
    .max(36_500)
    .default(14)
    .describe('How long a removed checkout with no unsaved work is kept.'),
  setAsideDiskPercent: z
    .number()
    .min(0)
    .max(100)
    .default(10)
    .describe('Share of the disk for removed checkouts. Beyond it the oldest go, unless they hold unsaved work.'),
  gitBinary: program.default('git').describe('The git program.'),
  setup: commandList.describe('Commands to run in a new checkout. A plain string runs as `sh -c <string>`.'),
  teardown: commandList.describe('Commands to run before a checkout is removed, written like `setup`.'),
});
