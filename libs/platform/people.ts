import type { Members } from '../domain/roster.ts';
import type { RepositoryName } from '../domain/work-item.ts';

/** Who is who on a platform. What cannot be read throws, and is never taken for an empty group. */
export interface People {
  /** The account that we post as. `login` is how people mention it. An App has no id that a ticket can be assigned to. */
  readOwnAccount(): Promise<{ id?: string; login: string }>;
  /** `group` is `team:org/name`, or `role:write` for those who may push to the repository. */
  readMembers(repository: Pick<RepositoryName, 'owner' | 'repo'>, group: string): Promise<Members>;
}

/** Undefined for a role. */
export function teamIn(group: string): { org: string; name: string } | undefined {
  const [, org, name] = /^team:(.+)\/(.+)$/.exec(group) ?? [];
  return org && name ? { org, name } : undefined;
}
