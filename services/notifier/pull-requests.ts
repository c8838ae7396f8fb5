import type { Proposed, PushedProposal } from '../../libs/domain/proposal.ts';
import { placeOf, workItemId } from '../../libs/domain/work-item.ts';
import type { SeenPull } from '../../libs/platform/code-host.ts';
import type { Connected } from '../../libs/platform/connect.ts';
import { failureOf } from '../../libs/platform/errors.ts';
import { type Consumer, DONE } from '../../libs/queue/consume.ts';
import { inertLine, inertMarkdown } from '../../libs/text/inert.ts';
import { MARKER, stamp } from '../../libs/text/marker.ts';
import { hiderFor } from './hide.ts';
import { retryAfter } from './retry.ts';

/** Opens or updates the pull request of a pushed branch. A code host allows a branch only one, so a crash doubles nothing. */
export function proposalsConsumer(context: Connected): Consumer<PushedProposal> {
  const { lanes, platforms } = context;
  return {
    lane: lanes.proposals,
    retries: true,
    async handle(work) {
      const { key, head, transaction } = work;
      const { code, caller } = head.payload;
      const room = await platforms.tracker(code).reserve?.('urgent');
      if (room && room.outcome !== 'granted') return { outcome: 'wait', until: room.until };
      let result: Proposed['result'];
      try {
        result = await ensurePull(context, key, head.payload);
      } catch (thrown) {
        await room?.giveBack();
        const failure = failureOf(thrown);
        const retry = retryAfter(context, work, code, failure);
        // The agent waits, and can ask again once the token is mended.
        if (retry && !retry.isBlocked) return retry;
        result = { outcome: 'failed', error: failure.error };
      }
      lanes.inbox.append(transaction, key, { type: 'chore', chore: { kind: 'proposed', caller, result } });
      if (result.outcome !== 'failed' && result.outcome !== 'over') {
        const { number, ...repository } = result.pull;
        const origin = { source: 'service', deliveryId: head.id };
        lanes.checks.append(transaction, workItemId(result.pull), { repository, pull: { number }, origin });
      }
      return DONE;
    },
  };
}

async function ensurePull(context: Connected, itemId: string, proposal: PushedProposal): Promise<Proposed['result']> {
  const { code, branch, base, sha, closes, isDraft } = proposal;
  const { authoring } = context.platforms.codeHost(code);
  if (!authoring) return { outcome: 'failed', error: 'this platform has no pull requests that we can open' };
  const hide = await hiderFor(context, itemId);
  // Ours comes first, where nothing that the agent wrote can hide it.
  const body = stamp([closes, inertMarkdown(hide(proposal.body)).trim()].filter(Boolean).join('\n\n'));
  const text = { title: inertLine(hide(proposal.title)), body, isDraft };
  const as = (outcome: 'opened' | 'updated' | 'kept' | 'over', { item, base: into }: SeenPull): Proposed['result'] => ({
    outcome,
    pull: placeOf(item),
    url: item.url,
    otherBase: into === base ? undefined : into,
  });

  async function existing(): Promise<Proposed['result'] | undefined> {
    const pulls = (await authoring?.listOfBranch(code, branch)) ?? [];
    const open = pulls.find(({ ticket }) => ticket.open);
    const over = pulls.find((pull) => pull.sha === sha);
    if (!open) return over && as('over', over);
    if (!open.ticket.body.includes(MARKER)) return as('kept', open);
    await authoring?.update(open, text);
    return as('updated', open);
  }

  return (
    (await existing()) ??
    authoring.open(code, { ...text, branch, base }).then(
      (pull) => as('opened', pull),
      // An earlier try may have been carried out just now.
      async (thrown: unknown) => (await existing()) ?? Promise.reject(thrown),
    )
  );
}
