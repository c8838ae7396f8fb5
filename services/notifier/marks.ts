import { settingsFor } from '../../libs/config/settings.ts';
import type { Reaction } from '../../libs/domain/notice.ts';
import type { LabelChange } from '../../libs/domain/process/state.ts';
import { auditEvent, traceFields } from '../../libs/event-log/audit-event.ts';
import type { Connected } from '../../libs/platform/connect.ts';
import { failureOf } from '../../libs/platform/errors.ts';
import { backoffMs, type Consumer, DONE } from '../../libs/queue/consume.ts';

// Labels and reactions. Doing one twice does no harm, so a crash doubles nothing.

const LABEL_PATIENCE_MS = 24 * 3_600_000;

/** Sets a work item's phase label. Only the newest change matters. */
export function labelsConsumer({ lanes, audit, config, platforms }: Connected): Consumer<LabelChange> {
  return {
    lane: lanes.labels,
    batch: 100,
    retries: true,
    async handle({ key, head, entries, attempt, transaction }) {
      const { payload: change, at } = entries.at(-1) ?? head;
      const about = { work_item: change.ref, label: change.add };
      try {
        await platforms.tracker(change.place).changeLabels(change);
        audit.within(transaction, auditEvent('graph.labelled', about));
      } catch (thrown) {
        const failure = failureOf(thrown);
        const { error } = failure;
        const will_retry = failure.kind !== 'permanent' && Date.now() - at < LABEL_PATIENCE_MS;
        audit.within(transaction, auditEvent('graph.label_failed', { ...about, error, will_retry }));
        const pause = backoffMs(settingsFor(config(), change.place).retryDelaySeconds, attempt);
        if (will_retry) return { outcome: 'retry', at: 'until' in failure ? failure.until : Date.now() + pause, error };
        lanes.inbox.append(transaction, key, { type: 'process', news: { kind: 'label-failed', error } });
      }
      return DONE;
    },
  };
}

/** Reactions are a courtesy: each is tried once. One that is a person's only answer turns into a notice. */
export function reactionsConsumer({ lanes, audit, config, platforms }: Connected): Consumer<Reaction> {
  return {
    lane: lanes.reactions,
    batch: 10,
    async handle({ key, entries, transaction }) {
      function postInstead({ otherwise }: Reaction): void {
        if (otherwise) lanes.notices.append(transaction, otherwise.itemId, otherwise.notice);
      }
      for (const [index, { payload }] of entries.entries()) {
        const { ref, place, comment, state } = payload;
        const content = settingsFor(config(), place).reactions[state];
        if (!content) continue;
        const tracker = platforms.tracker(place);
        const room = await tracker.reserve?.('reaction');
        if (room && room.outcome !== 'granted') {
          // The whole backlog goes: by the time there is room, it would be stale.
          const taken = await lanes.reactions.length(key);
          for (const shed of (await lanes.reactions.list(key, taken)).slice(index)) postInstead(shed.payload);
          const reason = room.outcome === 'spent' ? 'budget' : 'rate-limit';
          audit.within(transaction, auditEvent('reaction.shed', { count: taken - index, reason }));
          return { outcome: 'done', taken };
        }
        const fields = { work_item: ref, ...traceFields({ comment }), state, content };
        try {
          await tracker.react(place, comment, content);
          audit.within(transaction, auditEvent('reaction.added', { ...fields, target: comment?.kind ?? 'ticket' }));
        } catch (thrown) {
          await room?.giveBack();
          postInstead(payload);
          audit.within(transaction, auditEvent('reaction.failed', { ...fields, error: failureOf(thrown).error }));
        }
      }
      return DONE;
    },
  };
}
