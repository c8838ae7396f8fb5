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
