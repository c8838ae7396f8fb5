import { posix } from 'node:path';
import type { Policy } from '../../domain/process/requests.ts';
import type { ProcessState } from '../../domain/process/state.ts';
import type { Head, Pushed } from '../../domain/process/work.ts';
import { platformOf } from '../../platform/registry.ts';
import type { CodeLinks } from '../../platform/types.ts';
import { fenced } from '../../text/escape.ts';
import { SPEC_FILES } from '../content.ts';
import { riskTier } from '../engine/risk.ts';
import {
  checksOf,
  contentOf,
  FINAL_GATE,
  headsToMerge,
  isUnreviewed,
  lacksSignOff,
  objectorsAt,
  openFindings,
  SIGN_OFF,
  subjectOf,
} from '../engine/standing.ts';
import { nodeNamed, PATH } from '../graph.ts';

// Each request stands alone, so that it can be acted on from a phone.

const linksOf = ({ page }: Head): CodeLinks => platformOf(page).links(page.url);
export const commitLink = (head: Head): string => `[${head.commit.slice(0, 7)}](${linksOf(head).commit(head.commit)})`;

/** `state.asked` still has the request before this one. */
export function requestText(
  gate: string,
  state: ProcessState,
  policy: Policy,
  since: Pushed['since'][string] | undefined,
): string {
  const isSignOff = gate === SIGN_OFF;
  const title = isSignOff
    ? '**This needs a security sign-off.**'
    : `**Waiting at \`${gate}\`.** ${nodeNamed(gate).description}.`;
  const ask = isSignOff
    ? 'An authorized person gives it by commenting `security sign-off`, or sends the work back with `changes requested`.'
    : 'Approve or request changes in a review, or comment `approved` or `changes requested`.';
  const { failed } = checksOf(state, policy);
  const isOfCode = isSignOff || gate === FINAL_GATE;
  return [
    `${title} ${tierText(gate, state, policy)}`,
    whatText(gate, state, policy),
    sinceText(gate, state, policy, since),
    objectionText(gate, state, policy),
    findingsText(state),
    isOfCode &&
      PATH.some((node) => node.covers === 'code' && isUnreviewed(node, state)) &&
      'The code has changed since a critic last saw it.',
    isOfCode && failed.length > 0 && failedChecksText(failed),
    gate === FINAL_GATE && lacksSignOff(state, policy) && 'No security sign-off covers this, so one is asked for next.',
    ask,
  ]
    .filter(Boolean)
    .join('\n\n');
}

function tierText(gate: string, state: ProcessState, policy: Policy): string {
  const { declared = policy.defaultTier, agreed = policy.defaultTier, sensitive } = state.risk;
  const lowers = gate !== SIGN_OFF && nodeNamed(gate).approves === 'spec' && declared < agreed;
  const tier = `The risk tier is ${riskTier(state, policy)}${sensitive ? ` (${sensitive})` : ''}.`;
  return lowers ? `${tier} The spec asks for tier ${declared}, and approving it agrees to that.` : tier;
}

function whatText(gate: string, state: ProcessState, policy: Policy): string {
  const subject = subjectOf(gate, state, policy);
  const names = SPEC_FILES[subject];
  const rows = (subject === 'change' ? headsToMerge(state) : state.heads).flatMap((head) => {
    const files = head.specFiles
      .filter((name) => names?.includes(name) ?? true)
      .map(
        (name) =>
          `[${name}](${linksOf(head).file(head.commit, encodePath(posix.join(policy.specDir, state.id, name)))})`,
      );
    if (names) return files.length > 0 ? `- ${files.join(', ')}, at ${commitLink(head)}` : [];
    const whole = head.pull
      ? `[Pull request ${head.pull.number}](${head.page.url})`
      : `[The change](${linksOf(head).comparison(head.mergeBase, head.commit)})`;
    return `- ${whole}, at ${commitLink(head)}${files.length > 0 ? `. Its spec: ${files.join(', ')}` : ''}`;
  });
  const paths = gate === SIGN_OFF ? state.heads.flatMap(({ sensitive }) => sensitive?.paths ?? []) : [];
  const sensitive = paths.length > 0 ? `\n\nOn sensitive paths:\n\n${fenced(paths.join('\n'))}` : '';
  return (rows.join('\n') || `The branch has no ${names?.join(' or ')}.`) + sensitive;
}

function encodePath(path: string): string {
  return path.split('/').map(encodeURIComponent).join('/').replaceAll('(', '%28').replaceAll(')', '%29');
}

function sinceText(
  gate: string,
  state: ProcessState,
  policy: Policy,
  since: Pushed['since'][string] | undefined,
): string {
  const [last, [head]] = [state.asked[gate], state.heads];
  const from = last?.answered ?? last?.commit;
  if (!from || !head) return '';
  if (last?.commit === from && contentOf(gate, state, policy).every((digest) => last.digests?.includes(digest)))
    return 'It has not changed since it was last asked about, but no approval of it stands.';
  const when = last?.answered ? 'the last answer' : 'the last request';
  if (from === head.commit) return `Since ${when}, a pull request or its base has changed.`;
  const shown = since?.from === from && (since.patch || since.files.join('\n'));
  return `[What has changed since ${when}](${linksOf(head).comparison(from, head.commit)})${shown ? `:\n\n${fenced(shown)}` : '.'}`;
}

export function objectionText(gate: string, state: ProcessState, policy: Policy): string {
  const names = objectorsAt(gate, state, policy).join(', ');
  return (
    names &&
    `${names} requested changes to this, and it has not changed since. It stays here until they approve, their review is dismissed, or it changes.`
  );
}

export function findingsText(state: ProcessState): string {
  const [open, waived] = [openFindings(state), state.findings.filter(({ waivedBy }) => waivedBy)];
  const list = (findings: typeof open): string =>
    fenced(
      findings
        .map(({ number, text, waivedBy }) => `${number}. ${text}${waivedBy ? ` (waived by ${waivedBy})` : ''}`)
        .join('\n'),
    );
  return [
    open[0]
      ? `Open findings, each of which a comment such as \`waive finding ${open[0].number}\` waives:\n\n${list(open)}`
      : state.lastFinding > 0 && 'No finding is open.',
    waived.length > 0 && `Waived findings:\n\n${list(waived)}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function failedChecksText(failed: string[]): string {
  return `**The work cannot complete while these checks fail:**\n\n${fenced(failed.join('\n'))}`;
}
