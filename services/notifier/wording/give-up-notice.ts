import type { FailureCause } from '../../../libs/domain/message.ts';
import type { NoticeOf } from '../../../libs/domain/notice.ts';

const CAUSES: Record<FailureCause, string> = {
  checkout: 'Its checkout could not be prepared.',
  spawn: 'The agent could not be started.',
  occupied: 'A tmux session that the-loop may not or cannot remove has its name.',
  delivery: 'The agent did not take it.',
};

/** No parameter can hold the comment's text, so the notice cannot repeat it. */
export function giveUpNotice(ref: string, { comment, attempts, cause, tmuxName }: NoticeOf<'gave-up'>): string {
  const subject = comment ? `[This comment](${comment.url}) (id ${comment.id}, \`${comment.nodeId}\`)` : 'A message';
  const mend =
    cause === 'occupied' && tmuxName
      ? `On the host, rename that session or end it with \`tmux kill-session -t =${tmuxName}\`.`
      : `On the host, \`the-loop sessions list\` shows the session, and \`the-loop events --work-item '${ref}' --level error\` shows the \`dispatch.failed\` entries with the cause.`;
  return [
    `**${subject} did not reach the agent for \`${ref}\`.** ${CAUSES[cause]}`,
    `the-loop gave up after ${attempts} ${attempts === 1 ? 'attempt' : 'attempts'}.`,
    '',
    `${mend} Once that is mended, post the comment again: it gets a fresh set of attempts.`,
  ].join('\n');
}
