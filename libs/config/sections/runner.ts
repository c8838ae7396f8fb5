import { z } from 'zod';

export const runnerName = z.string().regex(/^[a-z0-9-]+$/, 'must be lower-case letters, digits and hyphens.');

export const runnerSchema = z.strictObject({
  name: runnerName.default('default').describe("Name of this host's runner. `THE_LOOP_RUNNER_NAME` overrides it."),
});
