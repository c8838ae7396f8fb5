import type { ActionOf, OperatorEvent, OperatorResult } from '../../../libs/domain/inbox/operator-events.ts';
import type { OutcomeOf } from '../../../libs/domain/inbox/runner-events.ts';
import {
  PROPOSAL_PATIENCE_MS,
  type ProposalCaller,
  type ProposalResult,
  type Proposed,
} from '../../../libs/domain/proposal.ts';
import { repositoryKey, workItemId } from '../../../libs/domain/work-item.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import type { Decision } from './decision.ts';
import { followUpOf } from './operator/control.ts';
import { linkPull, otherOwner } from './pulls.ts';
import { tellAgent } from './send.ts';

// From an agent's wish for a pull request, through the push, to the link.

const SAID = {
  opened: 'Pushed, and opened the pull request. Its reviews and failed checks will arrive as messages.',
  updated: 'Pushed, and updated the pull request.',
  kept: 'Pushed. A person wrote the title and description of the pull request, so they stay.',
  over: 'The pull request with these commits has been merged or closed, so no other was opened.',
};

export function propose(
  decision: Decision,
  event: OperatorEvent,
  { verb: _, ...text }: ActionOf<'open-pull'>,
): OperatorResult {
  const { openSession: session, record, circumstances } = decision;
  if (!session) return { effect: 'rejected', reason: 'no-session' };
  const caller = {
    requestId: followUpOf(event),
    askedAt: circumstances.acceptedAt,
    generation: record.generation,
    notes: [],
  };
  decision.effects.push({ type: 'push', runner: session.runner, proposal: { ...text, caller } });
  return { effect: 'queued', followUp: caller.requestId };
}

export function onPushed(decision: Decision, { proposal, result }: OutcomeOf<'pushed'>): void {
  const { caller } = proposal;
  const { item, generation } = decision.record;
  if (result.outcome === 'failed') {
    conclude(decision, caller, { outcome: 'failed', error: `nothing was pushed: ${result.error}` });
    return;
  }
  const { branch, base, sha, template = '', hasUncommitted } = result;
  decision.log('session.pushed', { branch, sha });
  if (!decision.openSession || generation !== caller.generation) {
    conclude(decision, caller, { outcome: 'failed', error: 'the branch was pushed, but the session has been closed' });
    return;
  }
  const missing = missingSections(template, proposal.body);
  const notes = [
    ...(hasUncommitted ? ['The checkout has changes that are not committed, and those were not pushed.'] : []),
    ...(missing
      ? [`These parts of the repository's template were added unfilled. Fill them in, and call this again:\n${missing}`]
      : []),
  ];
  const issue = repositoryKey(item) === repositoryKey(item.code) ? `#${item.number}` : item.url;
  decision.effects.push({
    type: 'proposal',
    proposal: {
      ...{ ...proposal, branch, base, sha, ref: decision.ref, code: item.code, caller: { ...caller, notes } },
      body: [proposal.body, missing].filter(Boolean).join('\n\n'),
      closes: item.kind === 'issue' ? `Closes ${issue}` : undefined,
    },
  });
}

/** Each part of the template whose first line the description lacks. A part begins at a heading. */
function missingSections(template: string, body: string): string {
  const words = (line: string): string =>
    line
      .replace(/\[[ x]\]/i, '')
      .toLowerCase()
      .replace(/[^\p{L}\p{N}]+/gu, '');
  const written = body.split('\n').map(words);
  const shown = template.replace(/\r\n?/g, '\n').replace(/^\uFEFF?---\n[\s\S]*?\n---\n|<!--[\s\S]*?(?:-->|$)/g, '');
  return shown
    .split(/^(?=#{1,6} )/m)
    .filter((section) => {
      const first = section.split('\n').map(words).find(Boolean);
      return first && !written.some((line) => line.startsWith(first));
    })
    .join('')
    .trim();
}

export function onProposed(decision: Decision, { caller, result }: Proposed): void {
  if (result.outcome === 'failed') {
    decision.log('session.pr_proposed', { level: 'error', error: result.error });
    conclude(decision, caller, {
      outcome: 'failed',
      error: `the branch was pushed, but has no pull request for it: ${result.error}`,
    });
    return;
  }
  const { outcome, pull, url, otherBase } = result;
  decision.log('session.pr_proposed', { pull_request: formatRef(pull), effect: outcome });
  const isTaken = workItemId(pull) === workItemId(decision.record.item) || otherOwner(decision, pull)?.hasOpenSession;
  if (decision.openSession && outcome !== 'over' && !isTaken) linkPull(decision, pull);
  conclude(decision, caller, {
    outcome: 'done',
    url,
    lines: [
      SAID[outcome],
      ...(outcome === 'opened' || outcome === 'updated' ? caller.notes : []),
      ...(otherBase && outcome !== 'over'
        ? [
            `It is to be merged into ${otherBase}, not into this session's base. Say so on the ticket; a person can change that.`,
          ]
        : []),
    ],
  });
}

function conclude(
  decision: Decision,
  { requestId, askedAt, generation }: ProposalCaller,
  result: ProposalResult,
): void {
  decision.effects.push({ type: 'reply', requestId, result });
  if (generation !== decision.record.generation || decision.circumstances.now - askedAt < PROPOSAL_PATIENCE_MS - 2000)
    return;
  tellAgent(
    decision,
    result.outcome === 'done' ? [result.url, ...result.lines].join('\n') : result.error,
    'Your pull request',
  );
}
