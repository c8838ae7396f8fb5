import type { Octokit } from '@octokit/rest';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { ConditionalReader } from '../conditional-reader.ts';
import { type Repository, repositorySchema, toRepositoryPlace } from '../payloads/objects.ts';
import { requestChecks } from '../pulls/request-checks.ts';
import { RepositoryReader, statusOf } from '../read-github.ts';
import { acceptFindings } from './accept-findings.ts';
import { findNews, readFeeds, sweepPulls } from './find-news.ts';
import { Findings } from './findings.ts';
import { catchUp, catchUpPulls, findOldStarts } from './first-sight.ts';
import type { Lease } from './lease.ts';
import { type PollState, pollStates } from './poll-state.ts';
import { callRoll } from './roll-call.ts';
import { rememberTexts } from './seen-texts.ts';
import type { Survey } from './survey.ts';
import type { Target } from './targets.ts';

interface Assignment {
  name: string;
  target: Target;
  lease: Lease;
  startsFrom: number;
  /** On first sight, what was written since then is not old. */
  newsFrom?: number;
}

/**
 * Reads everything, then accepts it in order, then moves the cursors. A failure at any point leaves them where
 * they were, and what is read twice is known as seen. Returns the number of new events.
 */
export async function pollRepository(
  context: ServiceContext,
  github: Octokit,
  { name, target, lease, startsFrom, newsFrom }: Assignment,
): Promise<number> {
  const { store } = context;
  const states = pollStates(store);
  const reader = new RepositoryReader(github, target);
  const now = Date.now();
  const stored = await states.get(name);
  const { repository, etag } = await readRepository(reader, stored);
  // The name may have passed to another repository.
  const last = stored?.repository.id === repository.id ? stored : undefined;
  const state: PollState = last ?? {
    ...{ repository, cursors: {}, caughtUp: [], gone: [], texts: [], isRollCallOwed: false },
    ...{ firstSeenAt: Math.min(newsFrom ?? now, now), sweptAt: now, startsFrom: Number.MAX_SAFE_INTEGER },
  };

  const findings = new Findings(repository);
  const survey: Survey = { context, reader, target, findings, tickets: new Map(), gone: new Set(state.gone) };
  const readings = await readFeeds(reader, state.cursors, newsFrom);
  await findNews(survey, readings, state);
  const imported: string[] = [];
  for (const { number, record } of target.watched) {
    const run = `${number}/${record.generation}`;
    if (record.session?.adopt) imported.push(run);
    if (!last || (record.session?.adopt && !last.caughtUp.includes(run))) await catchUp(survey, number, record);
  }
  if (!last) await catchUpPulls(survey, github);
  if (startsFrom < state.startsFrom) await findOldStarts(survey, startsFrom);
  const isSweepDue = !last || now - last.sweptAt >= context.config().polling.sweepSeconds * 1000;
  const sweep = { ...survey, reader: new ConditionalReader(github, target) };
  if (isSweepDue && target.watched.length > 0) await sweepPulls(sweep, state);

  const cursors: PollState['cursors'] = {
    ...Object.fromEntries(Object.entries(readings).map(([feed, { cursor }]) => [feed, cursor])),
    repository: { etag, at: 0, known: [] },
  };
  // A deletion changes the repository's count of open issues, so an idle repository needs no roll call.
  const isRollCallOwed =
    state.isRollCallOwed ||
    (last !== undefined && ['repository', 'issues'].some((feed) => cursors[feed]?.etag !== last.cursors[feed]?.etag));
  if (isRollCallOwed && isSweepDue) await callRoll(survey);

  const accepted = await acceptFindings(survey, github, state.texts);
  const next: PollState = {
    ...state,
    repository,
    cursors,
    gone: [...survey.gone].filter((number) => target.watched.some((each) => each.number === number)),
    isRollCallOwed: isRollCallOwed && !isSweepDue,
    texts: rememberTexts(survey, state.texts),
    caughtUp: imported,
    sweptAt: isSweepDue ? now : state.sweptAt,
    startsFrom: Math.min(startsFrom, state.startsFrom),
  };
  const transaction = lease.transaction();
  for (const number of findings.pullsToCheck) {
    const origin = { source: 'poll', deliveryId: `poll-checks-${number}-${now}`, event: 'check_run' } as const;
    requestChecks(context, transaction, { repository: toRepositoryPlace(repository), pull: { number }, origin });
  }
  states.put(transaction, name, next);
  await transaction.commit();
  return accepted;
}

async function readRepository(
  reader: RepositoryReader,
  last: PollState | undefined,
): Promise<{ repository: Repository; etag: string | undefined }> {
  const etag = last?.cursors.repository?.etag;
  try {
    const { data, headers } = await reader.request('', { headers: etag ? { 'if-none-match': etag } : {} });
    return { repository: repositorySchema.parse(data), etag: headers.etag };
  } catch (thrown) {
    if (last && statusOf(thrown) === 304) return { repository: last.repository, etag };
    throw thrown;
  }
}
