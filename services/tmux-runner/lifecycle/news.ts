import type { HoldReason, Message } from '../../../libs/domain/message.ts';
import type { Standing } from '../../../libs/domain/progress.ts';
import { type Agent, activityOf, type Batch } from '../../../libs/domain/session-state.ts';
import { placeOf } from '../../../libs/domain/work-item.ts';
import { type AnyDraft, report } from './draft.ts';

// What the dispatcher is told for the ticket's sake: whose turn it is, its answer, its plan, and how the session stands.

const MOST_PROMPTS = 30;
const SHOWN_HOLDS: readonly HoldReason[] = [
  'capacity',
  'disk-full',
  'draft',
  'no-sandbox',
  'stalled',
  'tmux-away',
  'usage-limit',
];

/** The agent has these messages. Mail joins the turn that is running; anything else begins one. */
export function notePrompts(draft: AnyDraft, agent: Agent, { purpose, via, seq }: Batch, messages: Message[]): void {
  if (purpose === 'continue' || !draft.abilities?.hasHooks) return;
  if (via !== 'mailbox') relayAnswer(draft, agent);
  const turn = (via === 'mailbox' && agent.turn) || { prompts: [] };
  const prompts = messages.flatMap(({ place, comment, isAside }) => (isAside ? [] : { place, comment, seq }));
  if (purpose === 'briefing' && prompts.length === 0)
    prompts.push({ place: placeOf(draft.record.item), comment: undefined, seq });
  const isOperators = purpose === 'wake' || messages.some(({ kind }) => kind === 'operator');
  agent.turn = {
    prompts: [...turn.prompts, ...prompts].slice(-MOST_PROMPTS),
    privately: turn.privately ?? (isOperators ? 'operator' : undefined),
  };
}

/** A later answer of the same turn may follow an interim one. */
export function relayAnswer(draft: AnyDraft, agent: Agent): void {
  const { answer, prompts = [], privately } = agent.turn ?? {};
  if (!answer) return;
  if (!privately && draft.settings.progress.enabled)
    report(draft, { kind: 'answered', text: answer.text, prompts, epoch: agent.epoch });
  agent.turn = answer.isInterim ? { prompts, privately } : undefined;
}

/** Reports what the hooks have said. Until a batch is confirmed it is unknown whose turn that was, so only requests go. */
export function tellNews(draft: AnyDraft, agent: Agent, isBatchOpen: boolean): void {
  const { signals } = agent;
  if (!signals?.news?.length) return;
  const { approvals, progress } = draft.settings;
  for (const news of signals.news) {
    if (news.kind === 'asked') {
      const dialog = signals.dialogs?.find(({ id }) => id === news.dialogId);
      if (approvals.enabled && dialog && !dialog.end) report(draft, news);
    } else if (isBatchOpen) continue;
    else if (news.kind === 'typed') {
      relayAnswer(draft, agent);
      agent.turn = { prompts: [], privately: 'terminal' };
    } else if (news.kind === 'answered') {
      const { kind: _, ...answer } = news;
      if (agent.turn) agent.turn.answer = answer;
    } else if (progress.enabled && !agent.turn?.privately) report(draft, news);
  }
  signals.news = isBatchOpen ? signals.news.filter(({ kind }) => kind !== 'asked') : [];
}

/** When the turn's answer is to be posted. Background work, such as a server, may never end. */
export function answerDueAt({ settings }: AnyDraft, { turn }: Agent): number | undefined {
  return turn?.answer && (turn.answer.isInterim ? turn.answer.at + settings.waitNoticeSeconds * 1000 : 0);
}

/** Forgets the agent's run, and reports what it leaves behind. The caller enters a phase that has none. */
export function releaseRun(draft: AnyDraft): void {
  const { state, writes } = draft;
  if (!('agent' in state)) return;
  const { agent } = state;
  tellNews(draft, agent, false);
  relayAnswer(draft, agent);
  for (const { id, end } of agent.signals?.dialogs ?? [])
    report(draft, { kind: 'dialog-ended', dialogId: id, how: end ?? 'lost' });
  writes.push({ kind: 'release-run', agent });
}

export function tellStanding(draft: AnyDraft): void {
  const { state, settings } = draft;
  if (state.phase === 'closed' || !settings.progress.enabled) return;
  const { delivery, home } = state;
  const hold = SHOWN_HOLDS.find((reason) => reason === delivery.hold?.reason);
  const standing: Standing = { activity: activityOf(state), hold, branch: home.checkout?.ownBranch };
  if (JSON.stringify(standing) === JSON.stringify(delivery.toldStanding)) return;
  delivery.toldStanding = standing;
  report(draft, { kind: 'standing', ...standing });
}
