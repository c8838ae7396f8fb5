import type { Attention } from '../../../libs/api/diagnosis.ts';
import type { Config } from '../../../libs/config/schema.ts';
import { settingsFor } from '../../../libs/config/settings.ts';
import { HOLD_EXPLANATIONS } from '../../../libs/domain/message.ts';
import type { WorkItemRecord } from '../../../libs/domain/record.ts';
import { openRequests, REQUEST_TITLES } from '../../../libs/domain/request.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import { counted, isoTime } from '../api.ts';
import { OVER_BUDGET } from '../deliveries/list.ts';
import type { SessionFacts } from '../sessions/facts.ts';

export function needsOf(facts: SessionFacts, config: Config, now: number = Date.now()): Attention[] {
  const { ref, record, wanted, state, waiting, hold, isRunnerAway } = facts;
  if (wanted.status === 'closed') {
    const detail = `${counted(record.givenUp.length, 'message')} given up before its session was closed`;
    return record.givenUp.length > 0 ? [{ workItem: ref, kind: 'given-up', detail }] : [];
  }
  const { waitNoticeSeconds } = settingsFor(config, record.item);
  const rows: Attention[] = [];
  const add = (kind: Attention['kind'], detail: string): void => void rows.push({ workItem: ref, kind, detail });
  const queue = waiting.length > 0 ? `; ${counted(waiting.length, 'message')} waiting` : '';

  const requests = openRequests(wanted);
  for (const { code, asked } of requests)
    add('request', `the agent asks ${REQUEST_TITLES[asked.kind]} (${code}); \`the-loop requests\` shows it`);
  if (isRunnerAway) add('runner-away', `the runner ${wanted.runner} is not running${queue}`);
  else if (state?.activity === 'waiting' && requests.length === 0) add('dialog', HOLD_EXPLANATIONS.dialog + queue);
  else if (state?.activity === 'usage-limited') add('usage-limit', HOLD_EXPLANATIONS['usage-limit'] + queue);
  else if (state?.activity === 'dead')
    add('dead', `the agent is not running; ${state.failure?.error ?? 'the next message starts it again'}`);
  else if (state?.isStalled) add('stalled', HOLD_EXPLANATIONS.stalled + queue);
  else if (hold?.reason === 'capacity') add('at-capacity', HOLD_EXPLANATIONS.capacity + queue);
  else if (hold && hold.reason !== 'paused' && hold.reason !== 'dialog' && now - hold.since >= waitNoticeSeconds * 1000)
    add('long-hold', `since ${isoTime(hold.since)}, ${HOLD_EXPLANATIONS[hold.reason]}${queue}`);

  if (state?.turnError)
    add('turn-failed', `the agent's last turn stopped at an error from the model (${state.turnError})`);
  if (wanted.askedAt !== undefined) add('awaiting-input', 'the agent asked a question on the ticket');
  const last = record.givenUp.at(-1);
  if (last) add('given-up', `${counted(record.givenUp.length, 'message')} given up: ${last.error}`);
  if (wanted.status === 'paused' && wanted.isOverBudget) add('over-budget', OVER_BUDGET + queue);
  else if (wanted.status === 'paused') add('session-paused', HOLD_EXPLANATIONS.paused + queue);
  return rows;
}

export function needsOfUnstarted({ item, control, session, state }: WorkItemRecord): Attention[] {
  const lacksSession = !session || session.closing?.reason === 'close';
  if (control?.command !== 'start' || !lacksSession || state?.open === false) return [];
  return [{ workItem: formatRef(item), kind: 'armed-without-session', detail: 'started, but has no session' }];
}
