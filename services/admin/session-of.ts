import { workItemId } from '../../libs/domain/work-item.ts';
import { parseRef, refKey } from '../../libs/platform/refs.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import { keys } from '../../libs/store/keys.ts';
import { readSession, type SessionFacts, startedRecords } from './read-sessions.ts';

/** Its own open session comes first, as it does for its events. A linked pull request may have no record. */
export async function sessionOf(context: ServiceContext, ref: string): Promise<SessionFacts | undefined> {
  const { store } = context;
  const named = parseRef(ref);
  const itemId = await store.itemIdOf(named);
  const own = itemId ? await readSession(context, itemId) : undefined;
  if (own && (own.wanted.status !== 'closed' || own.record.item.kind === 'issue')) return own;
  const pulls = [...(await startedRecords(store)).values()].flatMap((record) => record.pulls ?? []);
  const pull = pulls.find(({ place }) => refKey(place) === refKey(named));
  const linkedId = pull && (await store.redis.hget(keys.links, workItemId(pull.place)));
  return (linkedId && (await readSession(context, linkedId))) || own;
}
