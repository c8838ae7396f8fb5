import { settingsFor } from '../../../libs/config/settings.ts';
import type { Lookup } from '../../../libs/domain/lookup.ts';
import { OWN_ACCOUNT, type Roster, rosterKey, WRITERS } from '../../../libs/domain/roster.ts';
import { freshOnes, freshSince } from '../../../libs/domain/vetting.ts';
import { type Repository, workItemId } from '../../../libs/domain/work-item.ts';
import type { Connected } from '../../../libs/platform/connect.ts';
import { type Failure, failureOf, PlatformError } from '../../../libs/platform/errors.ts';
import type { People } from '../../../libs/platform/people.ts';
import { readRosters } from '../../../libs/store/rosters.ts';
import { markSeen, readSeen } from '../../../libs/store/seen.ts';
import type { Transaction } from '../../../libs/store/transaction.ts';

/** Reads and stores those of the rosters that are older than `since`. One that fails costs the others nothing. */
export async function refreshRosters(
  { store, platforms }: Connected,
  repository: Repository,
  groups: readonly string[],
  since: number,
): Promise<Failure | undefined> {
  const { people } = platforms.tracker(repository);
  const fresh = freshOnes(await readRosters(store, repository, groups), since);
  let failure: Failure | undefined;
  for (const group of groups.filter((each) => !fresh.has(each))) {
    try {
      const roster = { readAt: Date.now(), ...(await readGroup(people, repository, group)) };
      await store.write((transaction) => store.rosters.put(transaction, rosterKey(repository, group), roster));
    } catch (thrown) {
      const what = group === OWN_ACCOUNT ? 'our own account' : group;
      failure ??= { ...failureOf(thrown), error: `${what} cannot be read: ${failureOf(thrown).error}` };
    }
  }
  // A group may hold our own account, which must be known before its first comment comes back.
  if (!failure && !(await store.accounts.get(repository.host))) {
    const own = await people.readOwnAccount().catch(() => undefined);
    if (own?.id)
      await store.write((transaction) => store.accounts.putIfAbsent(transaction, repository.host, own.id ?? ''));
  }
  return failure;
}

async function readGroup(people: People, repository: Repository, group: string): Promise<Omit<Roster, 'readAt'>> {
  if (group !== OWN_ACCOUNT) return people.readMembers(repository, group);
  const { id, login } = await people.readOwnAccount();
  return { ids: id ? [id] : [], login };
}

/** Posts the notice if that person works on the repository, and has not had it on this ticket. */
export async function tellIfCollaborator(
  context: Connected,
  transaction: Transaction,
  { actorId, isKnown, notice }: Extract<Lookup, { kind: 'collaborator' }>,
): Promise<void> {
  const { store, lanes, config } = context;
  const { place } = notice;
  const key = `${workItemId(place)}/not-authorized/${actorId}`;
  if ((await readSeen(store, [key])).size > 0) return;
  if (!isKnown) {
    const failure = await refreshRosters(
      context,
      place,
      [WRITERS],
      freshSince(Date.now(), settingsFor(config(), place)),
    );
    const { ids = [], unsure } = (await readRosters(store, place, [WRITERS])).get(WRITERS) ?? {};
    if (failure) throw new PlatformError(failure);
    if (![...ids, ...(unsure?.ids ?? [])].includes(actorId)) return;
  }
  markSeen(transaction, key, Date.now());
  lanes.notices.append(transaction, workItemId(place), notice);
}
