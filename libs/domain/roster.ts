import { z } from 'zod';
import { PEOPLE_KEYS, type Settings } from '../config/settings.ts';
import { type Repository, repositoryKey } from './work-item.ts';

// A group is `team:org/name`, `role:write`, or the one account that we act as. Its roster says who is in it.

export const WRITERS = 'role:write';
export const OWN_ACCOUNT = 'self';

const membersSchema = z.object({
  ids: z.array(z.string()),
  /** Those of whom the platform does not let us tell, and what the operator can do about that. */
  unsure: z.object({ ids: z.array(z.string()), why: z.string() }).optional(),
});
export type Members = z.infer<typeof membersSchema>;

export const rosterSchema = membersSchema.extend({
  /** Of our own account: how people mention it. */
  login: z.string().optional(),
  /** When the reading began. */
  readAt: z.number(),
});
export type Roster = z.infer<typeof rosterSchema>;

/** By group, for one repository. */
export type Rosters = ReadonlyMap<string, Roster>;

export function isGroup(entry: string): boolean {
  return /^(team|role):/.test(entry);
}

export function rosterKey(repository: Repository, group: string): string {
  return `${group === WRITERS ? repositoryKey(repository) : repository.host} ${group}`;
}

/** Those that deciding under these settings may take. */
export function groupsIn(settings: Settings): string[] {
  const named = PEOPLE_KEYS.flatMap((key) => settings[key] ?? []).filter(isGroup);
  return [...new Set([...named, ...(Object.values(settings.triggers).includes(true) ? [OWN_ACCOUNT] : [])])];
}

/** The list with each group replaced by its known members. `except` is an id that no group vouches for. */
export function withMembers(people: readonly string[], rosters: Rosters | undefined, except?: string): string[] {
  return people.flatMap((entry) =>
    isGroup(entry) ? (rosters?.get(entry)?.ids ?? []).flatMap((id) => (id === except ? [] : `id:${id}`)) : entry,
  );
}

/** For a second look at what was let in. A group that cannot be told in full stays, and so turns nobody away. */
export function withLikelyMembers(people: readonly string[], rosters: Rosters): string[] {
  const inDoubt = people.filter((entry) => isGroup(entry) && (!rosters.has(entry) || rosters.get(entry)?.unsure));
  return [...withMembers(people, rosters), ...inDoubt];
}
