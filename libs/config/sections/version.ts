import { z } from 'zod';

const currentVersion = '0.5.0';

function isOlder(version: string): boolean {
  const [major, minor = 0] = version.split('.').map(Number);
  return major === 0 && minor < 5;
}

export const versionSchema = z
  .string()
  .regex(/^\d+(\.\d+){0,2}$/, `must look like ${currentVersion}.`)
  .refine(
    (version) => !isOlder(version),
    `is older than ${currentVersion}. Move webhooks.ghWebhook.routing to the top-level routing, remove ghBinary, ` +
      `polling.stateFile and integrations.slack, then set it to ${currentVersion}.`,
  )
  .prefault(currentVersion)
  .describe('Format of this file. An older one is refused.');
