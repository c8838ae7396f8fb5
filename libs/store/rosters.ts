import { type Rosters, rosterKey } from '../domain/roster.ts';
import type { Repository } from '../domain/work-item.ts';
import type { Store } from './store.ts';

/** As they were last read, however long ago. With no groups it costs no request. */
export async function readRosters(store: Store, repository: Repository, groups: readonly string[]): Promise<Rosters> {
  const stored = await store.rosters.getMany(groups.map((group) => rosterKey(repository, group)));
  return new Map(
    groups.flatMap((group) => {
      const roster = stored.get(rosterKey(repository, group));
      return roster ? [[group, roster]] : [];
    }),
  );
}
