import { isAuthorized } from '../../../../libs/domain/hearing.ts';
import type { NewsOf } from '../../../../libs/domain/inbox/process-events.ts';
import type { Said } from '../../../../libs/domain/process/requests.ts';
import type { Walked } from '../../../../libs/domain/process/state.ts';
import { placeOf, workItemId } from '../../../../libs/domain/work-item.ts';
import { aboutNow } from '../../../../libs/process/engine/answers.ts';
import { FINAL_GATE } from '../../../../libs/process/engine/standing.ts';
import type { InputOf } from '../../../../libs/process/engine/types.ts';
import { readAnswer } from '../../../../libs/process/words/read-verdict.ts';
import type { Decision } from '../decision.ts';
import { wordsForProcess } from '../triggers.ts';
import { AGENTS_LOGIN } from './entitled.ts';
import { lookUp, step, tellTicket } from './walking.ts';

// A look at the work has two halves: ingest reads the pull requests, and then the runner reads their commits.
// An answer travels with it, and counts against what it finds.

const [SHORTEST_PAUSE_MS, LONGEST_PAUSE_MS] = [3000, 300_000];

export function lookAtWork(
  decision: Decision,
  { state }: Walked,
  { approval, notBefore }: { approval?: Said; notBefore?: number } = {},
): void {
  const { item, pulls: linked = [] } = decision.record;
  if (!decision.openSession || state.node === 'cleanup') return;
  // A pull request is linked only after its first event, which may be this answer.
  const answeredOn =
    approval?.source && workItemId(approval.source.place) !== workItemId(item) ? approval.source.place : [];
  const places = [item.kind === 'pull' ? placeOf(item) : [], linked.map(({ place }) => place), answeredOn].flat();
  const pulls = [...new Map(places.map((place) => [workItemId(place), place])).values()];
  const sources = [...(state.approvals ?? []), ...state.objections, approval].flatMap((each) => each?.source ?? []);
  lookUp(decision, { kind: 'pull-files', pulls, approval, sources, notBefore });
}

export function onPullFiles(decision: Decision, walked: Walked, news: NewsOf<'pull-files'>): void {
  const { pulls, gone, words, error } = news;
  const { session, item } = decision.record;
  if (!pulls || !session) {
    onChangedFiles(decision, walked, { approval: news.approval, error });
    return;
  }
  walked.pulls = pulls;
  const isReworded = (nodeId: string, gate: string): boolean => {
    const now = words[nodeId];
    return (
      now !== undefined && readAnswer(wordsForProcess(decision, now.body), now.reviewState, gate).kind !== 'approval'
    );
  };
  const reworded = walked.state.approvals?.flatMap(({ source, gate }) =>
    source && isReworded(source.nodeId, gate) ? source.nodeId : [],
  );
  const withdrawn = [...gone, ...(reworded ?? [])];
  if (withdrawn.length > 0) step(decision, walked, { type: 'look', at: decision.circumstances.now, withdrawn });
  hearMissedObjections(decision, walked, news.objections);
  const { source, about } = news.approval ?? {};
  const isTakenBack =
    source &&
    (gone.includes(source.nodeId) ||
      (kindOf(news.approval) === 'approval' && isReworded(source.nodeId, about?.gate ?? '')));
  const task = {
    kind: 'changed-files',
    itemId: workItemId(item),
    approval: isTakenBack ? undefined : news.approval,
  } as const;
  decision.effects.push({ type: 'task', runner: session.runner, task });
}

/** Such as one that was made while the session was stopped. */
function hearMissedObjections(
  decision: Decision,
  walked: Walked,
  objections: NewsOf<'pull-files'>['objections'],
): void {
  for (const { author, source } of objections) {
    const { state } = walked;
    const about = aboutNow(state);
    const isKnown = state.objections.some((each) => each.source?.nodeId === source.nodeId);
    const isOvertaken = state.approvals?.some(
      (each) => each.outcome === 'forced' || (each.by === author.login && (each.source?.at ?? 0) >= source.at),
    );
    if (
      about?.gate !== FINAL_GATE ||
      isKnown ||
      isOvertaken ||
      author.isBot ||
      !isAuthorized(author, decision.settings.authorizedUsers)
    )
      continue;
    const said = {
      by: author.login,
      body: '',
      reviewState: 'changes_requested',
      writtenAt: source.at,
      heardAt: decision.circumstances.now,
      source,
      about,
    };
    step(decision, walked, feedback(decision, said));
  }
}

function kindOf(said: Said | undefined): ReturnType<typeof readAnswer>['kind'] {
  return said ? readAnswer(said.body, said.reviewState, said.about?.gate).kind : 'nothing';
}

export function onChangedFiles(decision: Decision, walked: Walked, news: Omit<NewsOf<'changed-files'>, 'kind'>): void {
  const { approval, pushed, reviewed, agentLogin, error = 'no answer' } = news;
  const { now: at } = decision.circumstances;
  const commits = (): string => walked.state.heads.map(({ commit }) => commit).join();
  const before = commits();
  if (pushed) step(decision, walked, { type: 'look', at, pushed });
  else decision.log('graph.look_failed', { error });

  const opensGate = ['approval', 'waiver'].includes(kindOf(approval));
  if (approval && opensGate && !pushed)
    refuseAnswer(
      decision,
      approval,
      'the work could not be read on the remote, so it is not known what it is for. Answer again in a while',
    );
  else if (approval && opensGate && agentLogin?.toLowerCase() === approval.by.toLowerCase())
    refuseAnswer(decision, approval, AGENTS_LOGIN);
  else if (approval) step(decision, walked, { ...feedback(decision, approval), reviewed, isRepeat: true });

  // No webhook tells that a check has passed or that the remote is back, nor on every platform of a dismissal.
  const { node, parked, heads } = walked.state;
  const isWatched = !pushed || parked?.reason === 'checks' || (node === 'complete' && heads.some(({ pull }) => pull));
  walked.watchedSince = isWatched ? (before === commits() && walked.watchedSince) || at : undefined;
  if (walked.watchedSince === undefined) return;
  const pause = Math.min(Math.max((at - walked.watchedSince) / 2, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS);
  lookAtWork(decision, walked, { notBefore: at + pause });
}

export function refuseAnswer(decision: Decision, { source, by }: Said, why: string): void {
  decision.log('graph.answer_refused', { actor: by, why });
  tellTicket(decision, `**That answer does not count:** ${why}.`, source?.place);
}

export function feedback({ circumstances }: Decision, { by, ...said }: Said): InputOf<'feedback'> {
  // The engine compares it with when the gate opened, by our clock.
  const writtenAt = said.writtenAt - (circumstances.clockLead ?? 0);
  return { ...said, writtenAt, type: 'feedback', at: circumstances.now, by: { kind: 'person', login: by } };
}
