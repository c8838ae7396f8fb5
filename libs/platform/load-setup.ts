import type { PlatformSetup } from './setup.ts';
import type { Platform } from './types.ts';

const SETUPS: Record<string, () => Promise<PlatformSetup>> = {
  github: async () => (await import('./github/setup/setup.ts')).githubSetup,
  gitea: async () => (await import('./gitea/setup/setup.ts')).giteaSetup,
};

export function loadSetup({ name }: Platform): Promise<PlatformSetup> {
  const load = SETUPS[name];
  if (!load) throw new Error(`the platform ${name} has no set-up`);
  return load();
}
