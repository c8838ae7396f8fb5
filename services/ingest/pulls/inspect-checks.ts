import type { Octokit } from '@octokit/rest';
import { z } from 'zod';
import type { ChecksEvent, FailedCheck } from '../../../libs/domain/inbox/ticket-events.ts';
import type { ChecksRequest } from '../../../libs/domain/lookup.ts';
import { workItemId } from '../../../libs/domain/work-item.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import { AGAIN, type DrainResult } from '../../../libs/queue/drain-lane.ts';
import { triesTable } from '../../../libs/queue/tries.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import type { Transaction } from '../../../libs/store/transaction.ts';
import { ConditionalReader } from '../conditional-reader.ts';
import { issueSchema, toTicket, toWorkItem } from '../payloads/objects.ts';
import { ifThere, RepositoryReader } from '../read-github.ts';
import { addressTo } from './address-to.ts';
import { claimedIssues } from './claimed-issues.ts';
import { findSession } from './find-session.ts';
import { readChecks, withLog } from './read-checks.ts';
import { requestChecks } from './request-checks.ts';
import { tryLater } from './try-later.ts';

/** After a push, GitHub takes a while to create checks and to work out whether it can merge. */
const WARM_UP_MS = 120_000;
/** Checks that are pending for longer are left to the sweep. */
const LONGEST_WATCH_MS = 6 * 3600_000;
const SETTLING_PAUSE_MS = 5000;
const MOST_LOGS = 5;

const pullHeadSchema = z.object({ number: z.number(), head: z.object({ sha: z.string() }) });

/** One look answers every request so far. The newest stays queued while there is a reason to look again. */
export async function inspectChecks(context: ServiceContext, github: Octokit, key: string): Promise<DrainResult> {
  const { store, lanes } = context;
  const entries = await lanes.checks.peek(key, 1000);
  const newest = entries.at(-1);
  if (!newest) return 'done';
  const { repository, pull } = newest.payload;
  const transaction = store.transaction();
  let againAt: number | undefined;
  try {
    if ('number' in pull) againAt = await inspect(context, github, transaction, newest, pull.number);
    else {
      const open = await ifThere(
        new RepositoryReader(github, repository).all('/pulls', pullHeadSchema, { state: 'open' }),
      );
      for (const { number } of open?.filter(({ head }) => head.sha === pull.sha) ?? [])
        requestChecks(context, transaction, { ...newest.payload, pull: { number } });
    }
  } catch (thrown) {
    // Or requests would pile up for as long as GitHub fails.
    await settle(context, store.transaction(), key, entries.slice(0, -1));
    return tryLater(context, newest.id, 'number' in pull ? formatRef({ ...repository, ...pull }) : undefined, thrown);
  }
  triesTable(store).remove(transaction, newest.id);
  await settle(context, transaction, key, againAt === undefined ? entries : entries.slice(0, -1));
  return againAt === undefined ? AGAIN : { againAt };
}

async function settle(
  { store, lanes }: ServiceContext,
  transaction: Transaction,
  key: string,
  answered: Awaited<ReturnType<ServiceContext['lanes']['checks']['peek']>>,
): Promise<void> {
  lanes.checks.ack(transaction, key, answered);
  for (const { id } of answered) triesTable(store).remove(transaction, id);
  await transaction.commit();
}

/** Returns when to look again, if at all. */
async function inspect(
  context: ServiceContext,
  github: Octokit,
  transaction: Transaction,
  { payload: { repository, origin }, at: requestedAt }: { payload: ChecksRequest; at: number },
  number: number,
): Promise<number | undefined> {
  const { store, lanes } = context;
  const { routing, polling } = context.config();
  const reader = new ConditionalReader(github, repository);
  const pull = await ifThere(reader.one(`/pulls/${number}`, issueSchema));
  const sha = pull?.head?.sha;
  if (!pull || !sha || pull.state === 'closed') return undefined;
  const { host, repoId: id, owner: login, repo: name } = repository;
  const item = { ...toWorkItem({ id, name, owner: { login } }, pull), host };
  const now = Date.now();
  const happening = { item, ticket: toTicket(pull), origin, actor: pull.user, at: now };
  const record =
    (await findSession(store, item)) ??
    (await findSession(store, item, await claimedIssues(context, github, happening)));
  if (!record) return undefined;

  const checks = routing.ci.enabled ? await readChecks(reader, sha) : [];
  const told = record.session?.ci?.[workItemId(item)];
  const failed = checks.filter(({ id, result }) => result === 'failed' && !told?.reported.includes(id));
  const isPending = checks.some(({ result }) => result === 'pending');
  const settlesAt = Math.min(...failed.map(({ endedAt }) => endedAt)) + routing.ci.settleSeconds * 1000;
  const isSettling = failed.length > 0 && isPending && now < settlesAt;
  const failures: FailedCheck[] = [];
  const logs = new RepositoryReader(github, repository);
  for (const check of isSettling ? [] : failed)
    failures.push(failures.length < MOST_LOGS ? await withLog(logs, check, routing.ci.logLines) : check);

  const merge = pull.mergeable === true ? 'clean' : pull.mergeable === false ? 'conflict' : 'unknown';
  const event: ChecksEvent = { ...happening, type: 'checks', sha, failures, merge };
  lanes.inbox.append(transaction, workItemId(record.item), addressTo(record, event));

  if (!routing.ci.enabled) return undefined;
  const nextPoll = now + polling.intervalSeconds * 1000;
  if (isSettling) return Math.min(settlesAt, nextPoll, now + SETTLING_PAUSE_MS);
  const isMergeOpen = pull.mergeable === null && now - requestedAt < WARM_UP_MS;
  const isFirstLook = now - requestedAt < polling.intervalSeconds * 1000;
  const mayGetChecks = checks.length === 0 && isFirstLook && now - (pull.updated_at ?? 0) < WARM_UP_MS;
  const isUnfinished = (isPending || mayGetChecks) && now - requestedAt < LONGEST_WATCH_MS;
  return isMergeOpen || (polling.enabled && isUnfinished) ? nextPoll : undefined;
}
