import { isEarlier } from '../../../libs/domain/hearing.ts';
import type { GiveUp, ThreadEntry } from '../../../libs/domain/message.ts';
import type { WantedSession, WorkItemRecord } from '../../../libs/domain/record.ts';
import { digestOf } from '../../../libs/domain/versions.ts';
import { traceFields } from '../../../libs/event-log/audit-event.ts';
import { HISTORY_LENGTH } from '../../../libs/store/sessions.ts';
import type { Decision } from './decision.ts';
import { sendAgain } from './send.ts';

// A give-up's notice asks its author to post the comment again, so sending it again ourselves could double it.

type Words = Pick<ThreadEntry, 'heading' | 'text'>;

const LEDGER_LIMIT = 100;
const REPOST_WINDOW_MS = 300_000;

/** The ledger entry commits with the notice's place in its queue, so a failed post changes nothing here. */
export function recordGiveUp(decision: Decision, giveUp: GiveUp, tmuxName: string | undefined): void {
  const { record, openSession: session } = decision;
  const { message, attempts, cause, error } = giveUp;
  record.givenUp.push(giveUp);
  decision.log('poll.comment_failed', { ...traceFields(message), attempts, error, actor: message.author?.login });
  const { baseBranch } = session ?? {};
  decision.notify({ kind: 'gave-up', comment: message.comment, attempts, cause, tmuxName, baseBranch }, message.place);
  decision.react(message, 'error');
  for (const { message: oldest } of record.givenUp.splice(0, record.givenUp.length - LEDGER_LIMIT)) {
    decision.log('dispatch.dropped', { ...traceFields(oldest), level: 'warning', reason: 'ledger-full' });
    if (!session || session.toldLedgerFull) continue;
    session.toldLedgerFull = true;
    const body = `the-loop has given up on more than ${LEDGER_LIMIT} messages for \`${decision.ref}\`. It keeps the latest ${LEDGER_LIMIT} for \`the-loop deliveries retry\`; older ones arrive only if they are posted again.`;
    decision.notify({ kind: 'report', topic: 'ledger', body });
  }
}

/** A heading names its author. */
function speakerOf({ heading }: Words): string | undefined {
  return / by (?:the operator )?([\w.[\]-]*[\w\]])/.exec(heading)?.[1]?.toLowerCase();
}

function fingerprint(words: Words): string {
  return digestOf(`${speakerOf(words)}\n${words.text.replace(/\s+/g, ' ').trim().toLowerCase()}`);
}

export function forgetReposted({ record }: Decision, repost: Words): void {
  if (speakerOf(repost))
    record.givenUp = record.givenUp.filter(({ message }) => fingerprint(message) !== fingerprint(repost));
}

/** A repost that was written around the upgrade can arrive after it. The same words later on are a new message. */
export function isRepostOfResent({ resent }: WantedSession, repost: Words, writtenAt: number): boolean {
  const index = resent && writtenAt < resent.at + REPOST_WINDOW_MS ? resent.digests.indexOf(fingerprint(repost)) : -1;
  if (index >= 0) resent?.digests.splice(index, 1);
  return index >= 0;
}

/** What another version gave up on and is still wanted. A CI report would be out of date by now. */
export function rearmable({ session, givenUp, generation }: WorkItemRecord, version: string): GiveUp[] {
  if (!session || session.status === 'closed') return [];
  return givenUp.filter(
    (giveUp) => giveUp.version !== version && giveUp.message.generation === generation && giveUp.message.kind !== 'ci',
  );
}

export function onUpgrade(decision: Decision, version: string): void {
  const { openSession: session, record, circumstances } = decision;
  const { history = [], waiting = [] } = circumstances.told ?? {};
  const candidates = rearmable(record, version);
  const givenUp = record.givenUp.map(({ message }) => message);
  const known = new Set(givenUp.map(fingerprint));
  /** Later words by its author may say the same another way, unless they repeat another give-up. */
  function mayBeReposted({ message, at }: GiveUp): boolean {
    if (!speakerOf(message)) return false;
    const isOutOfSight = history.length >= HISTORY_LENGTH && (history[0]?.writtenAt ?? 0) >= message.writtenAt;
    const later = [...history, ...waiting].filter(({ writtenAt }) => !isEarlier(writtenAt, message.writtenAt));
    return (
      isOutOfSight ||
      givenUp.findLast((each) => fingerprint(each) === fingerprint(message)) !== message ||
      later.some(
        (each) =>
          fingerprint(each) === fingerprint(message) ||
          (speakerOf(each) === speakerOf(message) &&
            !known.has(fingerprint(each)) &&
            !isEarlier(each.writtenAt, at + (circumstances.clockLead ?? 0))),
      )
    );
  }
  const due = candidates.filter((giveUp) => !mayBeReposted(giveUp));
  for (const giveUp of candidates.filter((each) => !due.includes(each))) {
    // It stays in the ledger, for an operator to judge.
    giveUp.version = version;
    decision.log('dispatch.dropped', { ...traceFields(giveUp.message), reason: 'may-be-reposted' });
  }
  if (!session || due.length === 0) return;
  decision.log('poll.rearmed', { comments: due.length, version });
  session.resent = { at: decision.platformNow, digests: due.map(({ message }) => fingerprint(message)) };
  for (const giveUp of due) sendAgain(decision, session, giveUp);
}
