import { z } from 'zod';
import { delaySeconds, filePath, periodSeconds, program } from '../../field-types.ts';

export const tmuxSchema = z.strictObject({
  socket: filePath
    .optional()
    .describe("A socket path, or a name without a slash as for `tmux -L`. Unset: the user's default server."),
  binary: program.default('tmux').describe('The tmux program.'),
  commandTimeoutSeconds: periodSeconds.default(10).describe('Time limit for one tmux command.'),
  keepSessionOnClose: z.boolean().default(true).describe('Leave a closed session in tmux for reading.'),
  killHarnessOnClose: z.boolean().default(true).describe('End the agent in a session that is kept.'),
  harnessKillGraceSeconds: delaySeconds.default(5).describe('Time between SIGTERM and SIGKILL.'),
  remainOnExit: z.boolean().default(true).describe('Keep the pane when the agent exits.'),
  resumeOnRespawn: z.boolean().default(true).describe('Continue the earlier conversation when a session is respawned.'),
  resumeProbeSeconds: delaySeconds.default(2).describe('How long a resumed agent must live to count as started.'),
});
