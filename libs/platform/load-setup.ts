import type { GuidedSetup, PlatformSetup } from './setup.ts';
import type { Platform } from './types.ts';

/** `init` sets up the default platform. */
export async function loadGuidedSetup(): Promise<GuidedSetup> {
  return (await import('./github/setup/setup.ts')).githubSetup;
}

const SETUPS: Record<string, () => Promise<PlatformSetup>> = {
  github: loadGuidedSetup,
  gitea: async () => (await import('./gitea/setup.ts')).giteaSetup,
};

export function loadSetup({ name }: Platform): Promise<PlatformSetup> {
  const load = SETUPS[name];
  if (!load) throw new Error(`the platform ${name} has no set-up`);
  return load();
}
