import type { InboxEvent } from '../../../../libs/domain/inbox/inbox-event.ts';
import type { Walked } from '../../../../libs/domain/process/state.ts';
import type { CommitStatus } from '../../../../libs/domain/process/status.ts';
import type { WorkItemRecord } from '../../../../libs/domain/record.ts';
import { digestOf } from '../../../../libs/domain/versions.ts';
import { gateStatus } from '../../../../libs/process/words/status.ts';
import { cleanText } from '../../../../libs/text/clean-text.ts';
import type { Decision } from '../decision.ts';
import { lookAtWork } from './look.ts';
import { onSaidAnew } from './on-said.ts';
import { whenWalking } from './walking.ts';

const LONGEST_DESCRIPTION = 140;
const UNWATCHED = {
  state: 'pending',
  description: 'The session has been stopped, so nothing watches this. Start it again',
  isOnlyIfOpen: true,
} as const;

/** After every event: looks at the work if it may have changed, and keeps the commit status in step with the record. */
export function followProcess(decision: Decision, event: InboxEvent, before: WorkItemRecord): void {
  const { record, openSession } = decision;
  if (!record.process) {
    if (before.process) setStatus(decision, { ...before.process }, UNWATCHED);
    return;
  }
  if (event.type === 'comment-edit') onSaidAnew(decision, event);
  const isPullNews = event.type === 'checks' || (event.type === 'state' && event.delivers);
  const hasNewPull = (record.pulls?.length ?? 0) !== (before.pulls?.length ?? 0);
  const isPush = event.type === 'outcome' && event.outcome.kind === 'pushed';
  if (isPullNews || hasNewPull || isPush) whenWalking(decision, (walked) => lookAtWork(decision, walked));

  if (!record.process.state.heads.some(({ pull }) => pull)) return;
  const isWatched = openSession && record.process.generation === record.generation;
  whenWalking(decision, (walked) =>
    setStatus(decision, walked, isWatched ? gateStatus(walked.state, walked.policy) : UNWATCHED),
  );
}

function setStatus(
  decision: Decision,
  walked: Walked,
  { state, description, isOnlyIfOpen }: Omit<CommitStatus, 'url'> & { isOnlyIfOpen?: boolean },
): void {
  const { record, ref, effects } = decision;
  const heads = walked.state.heads.flatMap(({ pull, commit }) => (pull ? { pull, commit } : []));
  // A check's name may hold what a code host refuses here.
  const plain = cleanText(description).text.replace(/[\n\u{10000}-\u{10ffff}]/gu, '');
  const change = {
    ...{ ref, heads, isOnlyIfOpen },
    status: { state, description: plain.slice(0, LONGEST_DESCRIPTION), url: record.item.url },
  };
  const digest = digestOf(JSON.stringify(change));
  if (heads.length === 0 || digest === walked.status) return;
  walked.status = digest;
  effects.push({ type: 'commit-status', change });
}
