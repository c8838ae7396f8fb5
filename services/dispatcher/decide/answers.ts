import type { CommentEvent } from '../../../libs/domain/inbox/ticket-events.ts';
import type { Refusal } from '../../../libs/domain/notice.ts';
import type { ControlCommand } from '../../../libs/domain/record.ts';
import { type Place, placeOf, workItemId } from '../../../libs/domain/work-item.ts';
import type { CommandResult } from './apply-command.ts';
import type { Decision } from './decision.ts';

export interface Said extends Pick<CommentEvent, 'comment'> {
  item: Place;
}

const OBEYED = {
  pause: 'is paused',
  resume: 'is running',
  stop: 'is closed',
  cleanup: 'is closed, and its checkout is being cleared away',
};

export function refuse(decision: Decision, { comment, item }: Said, reason: Refusal): void {
  const { autoExecuteLabel: label, control } = decision.settings;
  decision.notify({ kind: 'command-refused', reason, comment, label, startKeyword: control.keywords.start }, item);
}

/** Every command gets an answer. A start that is obeyed gets it from the session. */
export function answerCommand(decision: Decision, said: Said, command: ControlCommand, result: CommandResult): void {
  if (result.effect === 'rejected') {
    const needsAnotherStart = command === 'start' && !decision.openSession;
    refuse(decision, said, result.reason === 'stale' && !needsAnotherStart ? 'overtaken' : result.reason);
  } else if (result.effect === 'noop' && !decision.openSession) {
    refuse(decision, said, 'no-session');
  } else if (command !== 'start') {
    acknowledge(
      decision,
      said,
      `[This command](${said.comment.url}) was obeyed: the session for \`${decision.ref}\` ${OBEYED[command]}.`,
    );
  }
}

/** By a reaction where that can be had, and else in these words. */
export function acknowledge({ ref, record, settings, effects }: Decision, { comment, item }: Said, body: string): void {
  const notice = { ref, place: placeOf(item), content: { kind: 'report', topic: 'obeyed', body } } as const;
  const otherwise = { itemId: workItemId(record.item), notice };
  // A review takes no reaction.
  if (settings.reactions.enabled && settings.reactions.completed && comment.kind !== 'review')
    effects.push({ type: 'reaction', reaction: { ref, place: notice.place, comment, state: 'completed', otherwise } });
  else effects.push({ type: 'notice', notice });
}
