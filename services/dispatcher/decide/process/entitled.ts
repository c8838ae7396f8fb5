import { lendsToken } from '../../../../libs/config/settings.ts';
import { isAuthorized } from '../../../../libs/domain/hearing.ts';
import type { Actor } from '../../../../libs/domain/work-item.ts';
import type { Decision } from '../decision.ts';

/** To `approve` is also to waive a finding, or to skip an approval. */
export type Right = 'approve' | 'sign-off';

export const AGENTS_LOGIN =
  'the agent can post with that login, since its sandbox is off or it has been given the token. Answer from another account; `the-loop doctor` on the host says more';

/** Undefined if this person may give that answer. Otherwise why not, in words for the ticket. */
export function whyNotEntitled(decision: Decision, actor: Actor | undefined, right: Right): string | undefined {
  const { settings, ownAccount, circumstances } = decision;
  if (!isAuthorized(actor, settings.authorizedUsers) || actor.isBot) return 'only an authorized person can give it';
  const key = right === 'sign-off' && settings.securityApprovers ? 'securityApprovers' : 'approvers';
  const { login } = actor;
  if (!isAuthorized(actor, settings[key] ?? settings.authorizedUsers))
    return `${login} is not among this repository's \`${key}\``;
  return actor.id === ownAccount && lendsToken(circumstances.config, settings) ? AGENTS_LOGIN : undefined;
}
