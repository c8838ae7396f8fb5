import { totalmem } from 'node:os';
import type { RepositoryName } from '../domain/work-item.ts';
import type { Config } from './schema.ts';

/** What holds for the work items of one repository. `authorizedUsers` has only its platform's people, with no prefix. */
export type Settings = Config['routing'] & Pick<Config, 'budgets'>;

export function settingsFor(config: Config, { provider }: Omit<RepositoryName, 'host'>): Settings {
  return { ...config.routing, budgets: config.budgets, authorizedUsers: peopleOn(config, provider) };
}

export function peopleOn({ routing }: Config, provider: string): string[] {
  return routing.authorizedUsers.flatMap((entry) => {
    const [, prefix = 'github', person = entry] = /^(?!id:)(\w+):(.+)/.exec(entry) ?? [];
    return prefix === provider ? [person] : [];
  });
}

/** An idle agent holds 140-260 MiB; the rest is for the builds and tests that it runs. */
const BYTES_PER_SESSION = 384 * 1024 ** 2;

export function sessionCap({ routing }: Config): number {
  return routing.maxLiveSessions ?? Math.max(Math.floor(totalmem() / BYTES_PER_SESSION), 1);
}
