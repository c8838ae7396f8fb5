import type { RunningState } from '../../../libs/domain/session-state.ts';
import { type Draft, report } from './draft.ts';
import type { Live, Next, Observed } from './step.ts';

/** Ends one dialog whose hook need wait no longer, if there is one. The terminal comes first: what it allowed has run. */
export function settleDialog(draft: Draft, { agent }: RunningState, { observation, pane }: Live): Next | undefined {
  const dialogs = agent.signals?.dialogs ?? [];
  const isShown = observation.state === 'dialog';
  const isTurnOver = observation.state === 'idle' || observation.state === 'draft';
  // While its hook waits, Codex shows no dialog, and whoever began the turn at the keyboard could not answer.
  const isForTerminal =
    !draft.settings.approvals.enabled || (agent.turn?.privately === 'terminal' && pane.attached > 0);
  for (const dialog of dialogs) {
    const ruling = draft.wanted.approvals?.requests.find(({ dialogId }) => dialogId === dialog.id)?.ruling;
    const hasGone = (dialog.wasShown && !isShown) || (isTurnOver && !dialog.isSubagent);
    if (hasGone) dialog.end ??= 'terminal';
    if (ruling) dialog.end ??= 'ruled';
    if (isForTerminal) dialog.end ??= 'terminal';
    if (dialog.end)
      return { kind: 'answer-dialog', agent, dialog, ruling: dialog.end === 'ruled' ? ruling : undefined };
    // With several, the screen does not say whose it is.
    dialog.wasShown = isShown && dialogs.length === 1;
  }
  return undefined;
}

export function afterAnswering(draft: Draft, { agent }: RunningState, { dialog }: Observed<'answer-dialog'>): Next {
  const { signals } = agent;
  if (!signals) return 'reread';
  signals.dialogs = signals.dialogs?.filter(({ id }) => id !== dialog.id);
  signals.news = signals.news?.filter((news) => news.kind !== 'asked' || news.dialogId !== dialog.id);
  if (dialog.end === 'ruled' && signals.turn === 'dialog') signals.turn = 'running';
  report(draft, { kind: 'dialog-ended', dialogId: dialog.id, how: dialog.end ?? 'terminal' });
  return 'reread';
}
