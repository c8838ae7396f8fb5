import type { Alert } from '../../../libs/domain/notice.ts';

const HEADLINES: Record<Alert['event'], string> = {
  'work-item-spawned': 'A session started',
  'dispatch-failed': 'A message did not reach the agent',
  'session-died': 'The agent exited unexpectedly',
  'awaiting-input': 'The agent asked a question and is awaiting input',
};

/** Plain text with a bare link, which every Slack-compatible service shows alike. */
export function alertText({ event, ref, url }: Alert): string {
  const text = `${HEADLINES[event]}: ${ref} (${event})\n${url}`;
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}
