import type { Policy } from '../../domain/process/requests.ts';
import type { ProcessState } from '../../domain/process/state.ts';
import { approvalsOf, awaitsPerson, checksOf, FINAL_GATE, openGate, SIGN_OFF, subjectOf } from '../engine/standing.ts';

import { commitLink, findingsText, objectionText } from './request.ts';

/** `digests` are what the answer covers. */
export function acknowledgement(
  gate: string,
  login: string,
  digests: string[],
  state: ProcessState,
  policy: Policy,
): string {
  const subject = subjectOf(gate, state, policy);
  const covered = state.heads.filter((head) => digests.includes(head.digests[subject] ?? `no ${subject}`));
  const did = gate === SIGN_OFF ? 'signed off security' : `approved \`${gate}\``;
  const isWhole = approvalsOf(gate, state, policy).length > 0;
  return [
    `**${login} ${did}** at ${covered.map(commitLink).join(', ')}.`,
    !isWhole && 'Another pull request of this work item still needs the same.',
    objectionText(gate, state, policy),
    gate === FINAL_GATE && checksOf(state, policy).isPending && 'The work completes once its checks have passed.',
  ]
    .filter(Boolean)
    .join(' ');
}

export const NOT_TAKEN = {
  words: 'an approval must be plain, with no condition or reservation beside it',
  'no-open-gate': 'nothing is waiting for one now. You will be asked when something is',
  'nothing-pushed': 'nothing has been pushed yet. You will be asked when it has',
  changed: 'the work has changed since what it was written on',
  'before-gate': 'it was written before the latest request',
  objected: 'you have requested changes since',
  'no-such-finding': 'it names a finding that is not open',
};

export function notTakenText(reason: keyof typeof NOT_TAKEN, state: ProcessState): string {
  const gate = openGate(state);
  if (reason === 'no-such-finding')
    return `**That was not taken as a waiver:** ${NOT_TAKEN[reason]}.\n\n${findingsText(state)}`.trim();
  const isSignOff = gate === SIGN_OFF;
  const why = isSignOff && reason === 'words' ? 'it has words of its own' : NOT_TAKEN[reason];
  const isWaiting = awaitsPerson(state) && reason !== 'nothing-pushed';
  const words = isSignOff ? '`security sign-off`' : '`approved`';
  return `**That was not taken as ${isSignOff ? 'a security sign-off' : 'an approval'}:** ${why}.${isWaiting ? ` To give one, comment ${words} and nothing else.` : ''}`;
}
