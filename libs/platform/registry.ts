import type { Config } from '../config/schema.ts';
import { gitea } from './gitea/platform.ts';
import { github } from './github/platform.ts';
import type { Platform } from './types.ts';

/** Whose people and repositories are written with no prefix. */
export const DEFAULT_PLATFORM = github;

/** `connect.ts` has the client of each. */
export const PLATFORMS: readonly Platform[] = [github, gitea];

export function platformOf({ provider }: { provider: string }): Platform {
  const platform = PLATFORMS.find(({ name }) => name === provider);
  if (!platform) throw new Error(`there is no platform named ${provider}`);
  return platform;
}

export function platformsInUse(config: Config): Platform[] {
  const named = PLATFORMS.filter((platform) => platform.isInUse(config));
  return named.length > 0 ? named : [DEFAULT_PLATFORM];
}
