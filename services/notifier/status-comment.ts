import type { StatusUpdate } from '../../libs/domain/progress.ts';
import { auditEvent } from '../../libs/event-log/audit-event.ts';
import type { Connected } from '../../libs/platform/connect.ts';
import { failureOf, ifThere } from '../../libs/platform/errors.ts';
import { REQUEST_TIMEOUT_MS } from '../../libs/platform/tracker.ts';
import type { Consumer, Verdict, Work } from '../../libs/queue/consume.ts';
import { asNotice, isNotice } from '../../libs/text/marker.ts';
import { hiderFor } from './hide.ts';
import { CLOCK_SKEW_MS, retryAfter } from './retry.ts';

/** Between two edits of one comment, unless it is the summary. */
const PAUSE_MS = 5000;

/** Keeps one comment for each session. Only its newest text matters, so a wait for room costs no request later. */
export function statusConsumer(context: Connected): Consumer<StatusUpdate> {
  const { lanes, store, audit, platforms } = context;
  return {
    lane: lanes.statuses,
    batch: 200,
    retries: true,
    async handle(work) {
      const { key, head, entries, transaction } = work;
      const own = entries.filter(({ payload }) => payload.session === head.payload.session);
      const update = (own.at(-1) ?? head).payload;
      const { ref, place, session, isLast } = update;
      const stored = await store.statusComments.get(key);
      const known = stored?.session === session ? stored : undefined;
      // A head that may have been posted stays, since only its tries say to look before posting again.
      const later = (until: number): Verdict => waitOrDrop(known ? own.length - 1 : 0, until);
      if (known && !isLast && Date.now() < known.editedAt + PAUSE_MS) return later(known.editedAt + PAUSE_MS);
      const room = await platforms.tracker(place).reserve?.(known && !isLast ? 'reaction' : 'announcement');
      if (room && room.outcome !== 'granted') return later(room.until);
      try {
        const id = await write(context, work, update, known?.id);
        if (!id) return { outcome: 'wait', until: 0 };
        store.statusComments.put(transaction, key, { session, id, editedAt: Date.now() });
        audit.within(transaction, auditEvent('status.posted', { work_item: ref }));
      } catch (thrown) {
        await room?.giveBack();
        const failure = failureOf(thrown);
        const retry = retryAfter(context, work, place, failure);
        audit.within(
          transaction,
          auditEvent('status.failed', { work_item: ref, error: failure.error, will_retry: !!retry }),
        );
        if (retry) return retry;
      }
      return { outcome: 'done', taken: own.length };
    },
  };
}

function waitOrDrop(outdated: number, until: number): Verdict {
  return outdated > 0 ? { outcome: 'done', taken: outdated, againAt: until } : { outcome: 'wait', until };
}

/** Returns the comment's id, or undefined if another worker has taken this over. A deleted comment is posted anew. */
async function write(
  context: Connected,
  work: Work<StatusUpdate>,
  { place, session, body }: StatusUpdate,
  knownId: string | undefined,
): Promise<string | undefined> {
  const tracker = context.platforms.tracker(place);
  const tag = `status-${session}`;
  const text = asNotice((await hiderFor(context, work.key))(body), tag, false);
  const edit = async (id: string | undefined): Promise<string | undefined> =>
    id && ifThere(Promise.resolve(tracker.edit?.(place, id, text)).then(() => id));
  const edited = await edit(knownId);
  if (edited) return edited;
  // The claim outlives a crash. Whoever comes next waits until this request is over, then looks before posting.
  if ((await work.claim(REQUEST_TIMEOUT_MS)) === 'conflict') return undefined;
  const recent = work.attempt > 1 ? await tracker.readComments(place, work.head.at - CLOCK_SKEW_MS) : [];
  return (await edit(recent.find((remark) => isNotice(remark.body, tag))?.id)) ?? (await tracker.post(place, text)).id;
}
