import type { Octokit } from '@octokit/rest';
import { isAuthorized } from '../../../libs/domain/authorization.ts';
import type { Happening } from '../../../libs/domain/inbox/ticket-events.ts';
import type { Ref } from '../../../libs/domain/work-item.ts';
import { auditEvent, traceFields } from '../../../libs/event-log/audit-event.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { isByAuthorizedUser } from '../approved-text.ts';
import { closingReferences } from './closing-references.ts';
import { issueHints } from './issue-hints.ts';

/**
 * The issues that a pull request says it delivers, as far as we believe it. Anyone can write "Fixes #15" on a fork and
 * choose what its checks print. So it takes an authorized user, or a branch that needed write access under that owner.
 */
export async function claimedIssues(
  { config, audit }: ServiceContext,
  github: Octokit,
  event: Happening,
): Promise<Ref[]> {
  const { item: pull, ticket, actor } = event;
  const { authorizedUsers } = config().routing;
  // A bot answers every pull request, whoever opened it.
  const isVouchedFor =
    isByAuthorizedUser(ticket, authorizedUsers) || (isAuthorized(actor, authorizedUsers) && !actor.isBot);
  const hints = issueHints(pull, pull.head?.branch, ticket.body);
  if (isVouchedFor || pull.head?.fromFork === false) {
    const issues = [...(await closingReferences(github, pull)), ...hints];
    return isVouchedFor ? issues : underSameOwner(pull, issues);
  }
  const [hint] = hints;
  if (hint) {
    const fields = { work_item: formatRef(pull), issue: formatRef(hint), reason: 'unauthorized-fork' };
    await audit.alone(auditEvent('routing.linkage_dropped', { ...traceFields(event), ...fields }));
  }
  return [];
}

export function underSameOwner(pull: Ref, issues: readonly Ref[]): Ref[] {
  return issues.filter(({ owner }) => owner.toLowerCase() === pull.owner.toLowerCase());
}
