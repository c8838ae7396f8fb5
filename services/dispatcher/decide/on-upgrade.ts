import type { GiveUp } from '../../../libs/domain/message.ts';
import type { WorkItemRecord } from '../../../libs/domain/record.ts';
import type { Decision } from './decision.ts';
import { sendAgain } from './send.ts';

/** What another version gave up on and is still wanted. A CI report would be out of date by now. */
export function rearmable({ session, givenUp, generation }: WorkItemRecord, version: string): GiveUp[] {
  if (!session || session.status === 'closed') return [];
  return givenUp.filter(
    (giveUp) => giveUp.version !== version && giveUp.message.generation === generation && giveUp.message.kind !== 'ci',
  );
}

export function onUpgrade(decision: Decision, version: string): void {
  const session = decision.openSession;
  const giveUps = rearmable(decision.record, version);
  if (!session || giveUps.length === 0) return;
  decision.log('poll.rearmed', { comments: giveUps.length, version });
  for (const giveUp of giveUps) sendAgain(decision, session, giveUp);
}
