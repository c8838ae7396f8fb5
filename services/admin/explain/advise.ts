import type { DeliveryView, Verdict } from '../../../libs/api/diagnosis.ts';
import type { Config } from '../../../libs/config/schema.ts';
import type { HoldReason } from '../../../libs/domain/message.ts';
import type { WantedSession } from '../../../libs/domain/record.ts';
import { counted } from '../api.ts';
import { deliveriesOf } from '../deliveries/list.ts';
import type { SessionFacts } from '../sessions/facts.ts';
import { activityOf } from '../sessions/view.ts';
import { needsOf } from '../status/needs.ts';

function holdRemedy(reason: string | undefined, ref: string, wanted: WantedSession | undefined): string[] {
  const attach = `\`the-loop sessions attach --work-item ${ref}\``;
  const resume = `\`the-loop sessions resume --work-item ${ref}\``;
  const remedies: Record<string, string> = {
    paused: wanted?.isOverBudget
      ? `See \`the-loop usage --work-item ${ref}\`. ${resume} grants the same allowance again.`
      : `Resume with ${resume}.`,
    briefing: 'Check with `the-loop status` that ingest is running and can reach the tracker.',
    starting: `Look at the agent's terminal with ${attach}.`,
    working: `Wait for the turn to end, or interrupt it in ${attach}.`,
    dialog: `Answer the dialog in ${attach}.`,
    draft: `Send or clear the text in ${attach}.`,
    'usage-limit': 'Wait: the agent is told to go on once the limit has passed.',
    receipt: `If this lasts, look at the agent's terminal with ${attach}.`,
    retry: `Mend the error. \`the-loop deliveries release --work-item ${ref}\` then tries at once.`,
    'tmux-away': "Start the tmux server on the runner's machine.",
    'runner-away': `Start the runner, or run \`the-loop sessions move --work-item ${ref}\`.`,
    admission: 'Wait: it starts as soon as its runner has granted it room.',
    capacity: 'Wait for its turn, stop another session, or raise routing.maxLiveSessions.',
    'no-sandbox': 'Run `the-loop doctor` on its runner for the reason and the fix.',
    'disk-full': 'Free some room on the disk under `state.root` on its runner.',
    stalled: `Look at the agent's terminal, and interrupt the turn if it hangs: ${attach}.`,
  } satisfies Record<HoldReason, string>;
  const remedy = reason && remedies[reason];
  return remedy ? [remedy] : [];
}

export function adviseOnDelivery(delivery: DeliveryView, facts: SessionFacts | undefined): Verdict {
  const wanted = facts?.wanted;
  const { id, workItem, state, reason, explanation, attempts, lastError } = delivery;
  const error = lastError ? ` The last error: ${lastError}` : '';
  if (state === 'waiting') {
    const release = reason === 'paused' ? [`Or let it through with \`the-loop deliveries release ${id}\`.`] : [];
    return {
      summary: `It is waiting: ${explanation}.${error}`,
      next: [...holdRemedy(reason, workItem, wanted), ...release],
    };
  }
  if (state === 'set-aside') {
    const next = [`Mend the error, then run \`the-loop deliveries retry ${id}\`.`];
    return { summary: `It was set aside: ${explanation}.${error}`, next };
  }
  const command = wanted?.status === 'closed' ? `sessions start --work-item ${workItem}` : `deliveries retry ${id}`;
  return {
    summary: `It was given up after ${counted(attempts, 'attempt')}: ${explanation}.${error}`,
    next: [`Mend the error, then run \`the-loop ${command}\`.`],
  };
}

export function adviseOnSession(ref: string, facts: SessionFacts | undefined, config: Config): Verdict {
  if (!facts || facts.wanted.status === 'closed') {
    const reason = facts?.wanted.closing?.reason;
    return {
      summary: facts ? `Its session is closed${reason ? ` (${reason})` : ''}.` : 'It has no session.',
      next: [`To start one, run \`the-loop sessions start --work-item ${ref}\`.`],
    };
  }
  const { wanted, hold, record, isRunnerAway } = facts;
  const needs = needsOf(facts, config).map(({ detail }) => ` Note: ${detail}.`);
  const state = activityOf(facts);
  const waiting = deliveriesOf(facts).find((delivery) => delivery.state === 'waiting');
  const queue = waiting ? `${counted(facts.waiting.length, 'message')} waiting: ${waiting.explanation}` : '';
  const stall = facts.state?.isStalled ? 'stalled' : undefined;
  const reasons = new Set([hold?.reason, stall, isRunnerAway ? 'runner-away' : undefined, wanted.status]);
  const next = [...reasons].flatMap((reason) => holdRemedy(reason, ref, wanted));
  if (record.givenUp.length > 0)
    next.push(`Mend the error, then run \`the-loop deliveries retry --work-item ${ref}\`.`);
  else if (state === 'dead' && !waiting) next.push(`Comment, or run \`the-loop sessions start --work-item ${ref}\`.`);
  if (facts.state?.turnError)
    next.push(`Read the error in \`the-loop sessions attach --work-item ${ref}\`, mend it, and comment again.`);
  if (wanted.askedAt !== undefined)
    next.push(`Answer on the ticket, or with \`the-loop sessions reply --work-item ${ref} --text <text>\`.`);
  const detail = needs.join('') || ` ${queue || 'Nothing is waiting'}.`;
  const rest = state === 'hibernated' ? ' The next message wakes it, and so does `the-loop sessions attach`.' : '';
  return { summary: `Its session is ${wanted.status} and its agent is ${state}.${rest}${detail}`, next };
}
