import { type ActionOutcome, combined, failed, succeeded } from '../../../libs/api/action-outcome.ts';
import type { Config } from '../../../libs/config/schema.ts';
import { type CloseReport, closeReportSchema } from '../../../libs/domain/checkout.ts';
import { awaitAnswer } from '../../../libs/queue/ask.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { counted } from '../counted.ts';
import { readSession } from '../read-sessions.ts';

/** Ending an agent and removing a large checkout take a while. */
const REPORT_WAIT_MS = 60_000;
const AWAY_WAIT_MS = 1000;

/** Undefined when the runner has not answered. It closes the session when it is back. */
export async function awaitClose(
  context: ServiceContext,
  itemId: string,
  followUp: string,
): Promise<CloseReport | undefined> {
  const isAway = (await readSession(context, itemId))?.isRunnerAway;
  return awaitAnswer(context.store, followUp, {
    answer: closeReportSchema,
    waitMs: isAway ? AWAY_WAIT_MS : REPORT_WAIT_MS,
  });
}

/** A line for each thing that the runner did. */
export function wordClose(ref: string, report: CloseReport | undefined, { routing }: Config): ActionOutcome {
  if (!report) return failed(`${ref}: its runner has not answered, and will close the session when it is back`);
  const { wasLive, tmux, checkout, checkoutPath, unsaved, dropped, errors } = report;
  const lines: string[] = [];
  if (wasLive) {
    const isSpared = tmux === 'kept' && !routing.tmux.killHarnessOnClose;
    lines.push(isSpared ? 'left the agent running (routing.tmux.killHarnessOnClose is off)' : 'ended a live session');
  }
  if (tmux !== 'absent') lines.push(tmux === 'kept' ? 'kept the tmux session for reading' : 'removed the tmux session');
  if (dropped > 0) lines.push(`discarded ${counted(dropped, 'queued message')}`);
  if (checkout === 'removed') lines.push(`removed the workspace checkout ${checkoutPath}`);
  if (checkout === 'kept' || checkout === 'kept-unsaved') lines.push(`kept the checkout ${checkoutPath}`);
  lines.push(...unsaved.map((work) => `${checkout === 'removed' ? 'discarded' : 'it holds'} unsaved work: ${work}`));
  return combined(
    succeeded(...lines.map((line) => `${ref}: ${line}`)),
    ...errors.map((error) => failed(`${ref}: ${error}`)),
  );
}
