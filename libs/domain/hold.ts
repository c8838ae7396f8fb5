import { z } from 'zod';

/** Why messages wait. Waiting spends no attempt. */
export const holdReasonSchema = z.enum([
  'paused',
  'briefing',
  'starting',
  'working',
  'dialog',
  'draft',
  'usage-limit',
  'receipt',
  'retry',
  'tmux-away',
  'runner-away',
  'admission',
  'capacity',
  'stalled',
]);
export type HoldReason = z.infer<typeof holdReasonSchema>;

/** Each completes the sentence "Messages wait because…". */
export const HOLD_EXPLANATIONS: Record<HoldReason, string> = {
  paused: 'the work item is paused',
  briefing: 'the thread is still being read from GitHub',
  starting: 'the agent is not ready yet; it may be showing a first-run dialog',
  working: 'the agent is in the middle of a turn',
  dialog: 'the agent is waiting for a person to answer a dialog in its terminal',
  draft: "someone has left unsent text in the agent's input box",
  'usage-limit': "a usage limit of the agent's model has been reached",
  receipt: 'the agent has not yet confirmed the last message',
  retry: 'the last attempt failed and will be tried again',
  'tmux-away': "the host's tmux server is not running or does not answer",
  'runner-away': 'the runner that hosts this session is not running',
  admission: 'room for its agent is being made',
  capacity: 'the host is running as many agents as it may, so this one is queued',
  stalled: 'the agent is in a turn, but has shown no sign of life for a long time',
};
