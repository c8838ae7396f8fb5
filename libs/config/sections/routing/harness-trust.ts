import { z } from 'zod';

export const harnessTrustSchema = z.strictObject({
  enabled: z.boolean().default(true).describe("Answer the agent's folder trust dialog before it starts."),
  scope: z
    .enum(['workspace-root', 'directory'])
    .default('workspace-root')
    .describe("Trust the workspace root as well, or only the session's folder."),
  acceptBypassPermissions: z
    .enum(['auto', 'always', 'never'])
    .default('auto')
    .describe('Accept the bypass-permissions disclaimer. `auto`: only if the arguments ask for that mode.'),
});
