import type { Octokit } from '@octokit/rest';
import { FORMAT_VERSION } from '../../../libs/domain/format.ts';
import { auditEvent } from '../../../libs/event-log/audit-event.ts';
import type { ServiceContext } from '../../../libs/service/service.ts';
import { accept } from '../accept.ts';
import { type Repository, repositorySchema, toRepositoryPlace } from '../payloads/objects.ts';
import { findSession } from '../pulls/find-session.ts';
import { issueHints } from '../pulls/issue-hints.ts';
import { requestChecks } from '../pulls/request-checks.ts';
import { RepositoryReader, statusOf } from '../read-github.ts';
import { findNews, readFeeds, sweepPulls } from './find-news.ts';
import { Findings } from './findings.ts';
import { catchUp, findOldStarts } from './first-sight.ts';
import type { Lease } from './lease.ts';
import { type PollState, pollStates } from './poll-state.ts';
import type { Survey } from './survey.ts';
import { isWanted, type Target } from './targets.ts';

/**
 * Reads everything, then accepts it in order, then moves the cursors. A failure at any point leaves them where
 * they were, and what is read twice is known as seen. Returns the number of new events.
 */
export async function pollRepository(
  context: ServiceContext,
  github: Octokit,
  { name, target, lease, startsFrom }: { name: string; target: Target; lease: Lease; startsFrom: number },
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
    ...{ v: FORMAT_VERSION, repository, cursors: {}, caughtUp: [] },
    ...{ firstSeenAt: now, sweptAt: now, startsFrom: Number.MAX_SAFE_INTEGER },
  };

  const findings = new Findings(repository);
  const survey: Survey = { context, reader, target, findings, tickets: new Map() };
  const readings = await readFeeds(reader, state.cursors);
  await findNews(survey, readings, state);
  const imported: string[] = [];
  for (const { number, record } of target.watched) {
    const run = `${number}/${record.generation}`;
    if (record.session?.adopt) imported.push(run);
    if (!last || (record.session?.adopt && !last.caughtUp.includes(run))) await catchUp(survey, number, record);
  }
  if (startsFrom < state.startsFrom) await findOldStarts(survey, startsFrom);
  const isSweepDue = !last || now - last.sweptAt >= context.config().polling.sweepSeconds * 1000;
  if (isSweepDue && target.watched.length > 0) await sweepPulls(survey, state);

  const accepted = await acceptFindings(survey);
  const next: PollState = {
    ...state,
    repository,
    cursors: {
      ...Object.fromEntries(Object.entries(readings).map(([feed, { cursor }]) => [feed, cursor])),
      repository: { etag, at: 0, known: [] },
    },
    caughtUp: imported,
    sweptAt: isSweepDue ? now : state.sweptAt,
    startsFrom: Math.min(startsFrom, state.startsFrom),
  };
  const transaction = lease.transaction();
  for (const number of findings.pullsToCheck) {
    const origin = { source: 'poll', deliveryId: `poll-checks-${number}-${now}`, ghEvent: 'check_run' } as const;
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

async function acceptFindings({ context, target, findings }: Survey): Promise<number> {
  let accepted = 0;
  for (const event of findings.inOrder()) {
    const { item, ticket, origin } = event;
    const hints = item.kind === 'pull' ? issueHints(item, item.head?.branch, ticket.body) : [];
    if (!isWanted(target, item.kind, ticket.labels) && !(await findSession(context.store, item, hints))) continue;
    if ((await accept(context, event, auditEvent('poll.received', { action: origin.action }))) === 'accepted')
      accepted++;
  }
  return accepted;
}
