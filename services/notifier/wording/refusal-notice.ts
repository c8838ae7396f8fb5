import type { NoticeOf, Refusal } from '../../../libs/domain/notice.ts';

export function refusalNotice({ reason, comment, label, startKeyword }: NoticeOf<'command-refused'>): string {
  const start = `\`${startKeyword}\``;
  const explanations: Record<Refusal, string> = {
    'label-missing': `started nothing, because the label \`${label}\` is missing. Add it, then comment ${start} again.`,
    'spawn-policy': 'started nothing, because `routing.spawnOnUnmatched` is `never` on the host.',
    'item-closed': `started nothing, because this ticket is closed. Reopen it, then comment ${start} again.`,
    'mid-sentence': `started nothing, because a command must begin a line, as plain text. To start, comment ${start} on a line of its own.`,
    ambiguous:
      'holds more than one command, so none was run and the agent did not get it. Post one command per comment.',
    stale: `started nothing, because a later command, close or reopen was applied before it arrived. To start, comment ${start} again.`,
    'nothing-to-resume': `resumed nothing, because there is no session. Comment ${start} to begin one.`,
  };
  return `[This comment](${comment.url}) ${explanations[reason]}`;
}
