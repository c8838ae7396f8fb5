import { MAIL_LIMIT_CHARACTERS, type Mailbox, mailbox } from '../../../libs/agents/hooks/mailbox.ts';
import type { Batch } from '../../../libs/domain/session-state.ts';
import type { Next, Visit } from '../visit.ts';
import { acknowledge, countThatFit, fixBatch, renderBatch } from './batch.ts';
import { hold } from './hold.ts';
import type { LiveAgent } from './live-agent.ts';

export function mailboxOf(visit: Visit, epoch: string, batch: Batch): Mailbox {
  return mailbox(visit.runner.environment.runFolder(epoch), batch.id);
}

/** Lets people steer a running turn. CI output and long messages wait for its end. */
export async function deliverByMail(visit: Visit, { harness, agent }: LiveAgent): Promise<Next> {
  const { deliverable, state } = visit;
  const firstOther = deliverable.findIndex(({ kind }) => kind !== 'comment' && kind !== 'operator');
  const size = countThatFit(firstOther < 0 ? deliverable : deliverable.slice(0, firstOther), MAIL_LIMIT_CHARACTERS);
  if (size === 0) return hold(visit, 'working');

  const { seq } = state;
  const batch = fixBatch(visit, 'messages', 'mailbox', size);
  const text = await renderBatch(visit, harness, batch).catch(() => undefined);
  if (text === undefined || text.length > MAIL_LIMIT_CHARACTERS) {
    Object.assign(state, { seq, batch: undefined });
    return hold(visit, 'working');
  }
  const mail = mailboxOf(visit, agent.epoch, batch);
  await mail.open();
  await visit.save();
  await mail.post(text);
  return hold(visit, 'working');
}

export async function followMail(visit: Visit, { agent, observation }: LiveAgent, batch: Batch): Promise<Next> {
  const mail = mailboxOf(visit, agent.epoch, batch);
  const mailState = mail.state();
  const isTurnOver = observation.state === 'idle' || observation.state === 'draft';
  if (mailState === 'read' || (mailState === 'taken' && isTurnOver)) {
    acknowledge(visit, agent, batch);
    await visit.save();
    await mail.remove();
    return 'revisit';
  }
  if (mailState === 'none' || (mailState === 'queued' && isTurnOver)) {
    if ((await mail.withdraw()) === 'withdrawn') visit.state.batch = undefined;
    return 'revisit';
  }
  return hold(visit, observation.state === 'dialog' ? 'dialog' : 'working');
}
