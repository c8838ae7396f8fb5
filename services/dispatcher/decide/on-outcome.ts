import { GAP_EXPLANATIONS, type Gap } from '../../../libs/domain/checkout.ts';
import type { RunnerEvent } from '../../../libs/domain/inbox/runner-events.ts';
import { spend } from './budgets.ts';
import type { Decision } from './decision.ts';
import { tellUnsavedFiles } from './files.ts';
import { recordGiveUp } from './give-ups.ts';
import { onInterrupted } from './interrupt.ts';
import { onClosed } from './on-chore.ts';
import { tellAuthorRemoved, tellDropCameTooLate } from './operator/undelivered.ts';
import { mirror, whenWalking } from './process/walking.ts';
import { notePlan, progressOf, relay } from './progress/follow.ts';
import { onPushed } from './proposals.ts';
import { tellRefusedHosts } from './refused-hosts.ts';
import { onAsked, onDialogEnded } from './requests/book.ts';
import { settleLeftInBriefing, tellUnread } from './unread.ts';

/** Turns what the runner did into what people are told. */
export function onOutcome(decision: Decision, { generation, outcome }: RunnerEvent): void {
  const session = generation === decision.record.generation ? decision.openSession : undefined;
  if (outcome.kind === 'closed') {
    settleLeftInBriefing(decision);
    onClosed(decision, outcome);
    return;
  }
  if (outcome.kind === 'pushed') {
    onPushed(decision, outcome);
    return;
  }
  // A reset posts nothing but the names of the comments that it discards.
  if (wasReset(decision, generation) && outcome.kind !== 'dropped') return;

  switch (outcome.kind) {
    case 'spawned':
      whenWalking(decision, () => mirror(decision));
      if (!session || session.announced) return;
      session.announced = true;
      decision.alert('work-item-spawned');
      if (decision.settings.announce.enabled) {
        const needsMention = decision.settings.triggers.mentionOnly || undefined;
        decision.notify({ kind: 'attach', harness: session.harness, terminal: outcome.terminal, needsMention });
      }
      return;
    case 'used':
      spend(decision, outcome.usage);
      return;
    case 'delivered':
      // Nothing is delivered ahead of the briefing.
      decision.record.leftInBriefing = undefined;
      if (outcome.isTurn) spend(decision, { turns: 1 });
      if (session) session.lastEventAt = decision.circumstances.acceptedAt;
      for (const message of outcome.messages) decision.react(message, 'completed');
      tellDropCameTooLate(decision, outcome.messages);
      return;
    case 'gave-up':
      for (const giveUp of outcome.giveUps) recordGiveUp(decision, giveUp, outcome.tmuxName);
      decision.alert('dispatch-failed');
      return;
    case 'dropped':
      (outcome.reason ? tellAuthorRemoved : tellUnread)(decision, outcome.messages);
      return;
    case 'waited-long':
      if (session)
        decision.notify(
          { kind: 'waiting', reason: outcome.reason, detail: outcome.detail, terminal: outcome.terminal },
          outcome.place,
        );
      return;
    case 'cut-short':
      if (session) decision.notify(outcome);
      return;
    case 'conversation-lost':
    case 'checkout-kept':
      decision.notify({ kind: outcome.kind });
      return;
    case 'hosts-refused':
      tellRefusedHosts(decision, outcome.hosts);
      return;
    case 'checkout-incomplete':
      if (session) decision.notify({ kind: 'report', topic: outcome.kind, body: wordGaps(outcome.gaps) });
      return;
    case 'asked':
      if (session) onAsked(decision, session, outcome);
      return;
    case 'dialog-ended':
      if (session) onDialogEnded(decision, session, outcome);
      return;
    case 'answered':
      if (session) relay(decision, session, outcome);
      return;
    case 'planned':
      if (session) notePlan(session, outcome);
      return;
    case 'standing':
      if (session)
        Object.assign(progressOf(session), { activity: outcome.activity, hold: outcome.hold, branch: outcome.branch });
      return;
    case 'interrupted':
      if (session) onInterrupted(decision, session, outcome);
      return;
    case 'files-unsaved':
      if (session) tellUnsavedFiles(decision, outcome);
      return;
    case 'died':
      if (session) decision.alert('session-died');
      return;
    default:
      outcome satisfies never;
  }
}

/** The cause is git's own text, which may name paths of the host, so it goes only to the log. */
function wordGaps(gaps: Gap[]): string {
  const lines = gaps.map((gap) => `- ${GAP_EXPLANATIONS[gap]}`);
  const where = 'On the host, `the-loop events --type workspace.incomplete` shows the details.';
  return ["About the agent's checkout:", '', ...lines, '', where].join('\n');
}

function wasReset({ record: { resetGeneration } }: Decision, generation: number | undefined): boolean {
  return generation !== undefined && resetGeneration !== undefined && generation <= resetGeneration;
}
