import { settingsFor } from '../../../libs/config/settings.ts';
import type { ChecksEvent, FailedCheck } from '../../../libs/domain/inbox/ticket-events.ts';
import type { ChecksRequest } from '../../../libs/domain/lookup.ts';
import { type Place, repositoryKey, workItemId } from '../../../libs/domain/work-item.ts';
import type { Check, PullRequests, SeenPull } from '../../../libs/platform/code-host.ts';
import type { Connected } from '../../../libs/platform/connect.ts';
import { failureOf, ifThere } from '../../../libs/platform/errors.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import { type Consumer, DONE, type Verdict } from '../../../libs/queue/consume.ts';
import type { Entry } from '../../../libs/queue/lane.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { readSlowedPeriodMs } from '../../../libs/store/polls.ts';
import type { Transaction } from '../../../libs/store/transaction.ts';
import { handOver, readNamedIssues } from './claims.ts';
import { tryLater } from './complete-event.ts';

/** After a push, a code host takes a while to create checks and to work out whether it can merge. */
const WARM_UP_MS = 120_000;
/** Checks that are pending for longer are left to the sweep. */
const LONGEST_WATCH_MS = 6 * 3600_000;
/** Longer than a hosted job may run. */
const STUCK_MS = 7 * 3600_000;
const SETTLING_PAUSE_MS = 5000;
const MOST_LOGS = 5;

export function requestChecks({ lanes }: ServiceContext, transaction: Transaction, request: ChecksRequest): void {
  const { repository, pull } = request;
  const key = 'number' in pull ? workItemId({ ...repository, ...pull }) : `${repositoryKey(repository)}@${pull.sha}`;
  lanes.checks.append(transaction, key, request);
}

/** One look answers every request so far. The newest stays queued while there is a reason to look again. */
export function checksConsumer(context: Connected): Consumer<ChecksRequest> {
  return {
    lane: context.lanes.checks,
    batch: 1000,
    retries: true,
    async handle(work): Promise<Verdict> {
      const { entries, transaction } = work;
      const newest = entries.at(-1) ?? work.head;
      const { repository, pull } = newest.payload;
      const taken = entries.length - 1;
      try {
        if ('number' in pull) {
          const againAt = await inspect(context, transaction, newest, { ...repository, ...pull });
          return againAt === undefined ? DONE : { outcome: 'done', taken, againAt };
        }
        const open = await ifThere(context.platforms.codeHost(repository).pulls?.listOpen(repository));
        for (const { item } of open?.filter(({ sha }) => sha === pull.sha) ?? [])
          requestChecks(context, transaction, { ...newest.payload, pull: { number: item.number } });
        return DONE;
      } catch (thrown) {
        // A refusal can last for good. It has been logged, and the sweep asks again.
        if (work.attempt > 1 && Date.now() - newest.at > LONGEST_WATCH_MS) return DONE;
        const verdict = tryLater(
          context,
          work,
          'number' in pull ? formatRef({ ...repository, ...pull }) : undefined,
          thrown,
        );
        // The others go, or requests would pile up for as long as the code host fails.
        return verdict.isFree ? { outcome: 'done', taken, againAt: verdict.at } : { ...verdict, taken };
      }
    },
  };
}

/** Returns when to look again, if at all. */
async function inspect(
  context: Connected,
  transaction: Transaction,
  { payload: { origin }, at: requestedAt }: Entry<ChecksRequest>,
  place: Place,
): Promise<number | undefined> {
  const { polling } = context.config();
  const { ci } = settingsFor(context.config(), place);
  const { pulls } = context.platforms.codeHost(place);
  const pull = await ifThere(pulls?.read(place));
  if (!pulls || !pull?.sha || !pull.ticket.open) return undefined;

  const { item, ticket, sha } = pull;
  const now = Date.now();
  const happening = { item, ticket, origin, actor: pull.author, at: now };
  const reading = await readNamedIssues(context, happening);
  const { record } = reading;
  const isWatched = record !== undefined && ci.enabled;
  const checks = isWatched ? await readChecks(pulls, pull) : [];
  const told = record?.session?.ci?.[workItemId(item)];
  const failed = checks.filter(({ id, result }) => result === 'failed' && !told?.reported.includes(id));
  const isPending = checks.some(({ result }) => result === 'pending');
  const settlesAt = Math.min(...failed.map(({ at }) => at)) + ci.settleSeconds * 1000;
  const isSettling = failed.length > 0 && isPending && now < settlesAt;

  const failures = await withLogs(isSettling ? [] : failed, ci.logLines);
  if (!isSettling && failed.some(({ readLog }) => readLog)) {
    // Logs take long enough for a push or a re-run to come between.
    const stillFailing = failingIn(await readChecks(pulls, await pulls.read(place)));
    if (failures.some(({ id }) => !stillFailing.includes(id))) return now + SETTLING_PAUSE_MS;
  }
  const event: ChecksEvent = {
    ...happening,
    type: 'checks',
    sha,
    failures,
    failing: isWatched ? failingIn(checks) : undefined,
    tally: isWatched ? tallyOf(checks) : undefined,
    merge: pull.merge === 'pending' ? 'unknown' : pull.merge,
  };
  if (record || reading.named.length > 0) await handOver(context, transaction, [event], reading);

  if (!isWatched) return undefined;
  const nextPoll =
    now + Math.max(polling.intervalSeconds * 1000, await readSlowedPeriodMs(context.store, place.provider));
  if (isSettling) return Math.min(settlesAt, nextPoll, now + SETTLING_PAUSE_MS);
  const isMergeOpen = pull.merge === 'pending' && now - requestedAt < WARM_UP_MS;
  const isFirstLook = now - requestedAt < polling.intervalSeconds * 1000;
  const mayGetChecks = checks.length === 0 && isFirstLook && now - pull.updatedAt < WARM_UP_MS;
  const isUnfinished = (isPending || mayGetChecks) && now - requestedAt < LONGEST_WATCH_MS;
  // No webhook makes us look when a re-run passes, and the message about its failure may still be waiting then.
  const backlog =
    told?.standing?.length && record.session
      ? await context.lanes.outbox(record.session.runner).length(workItemId(record.item))
      : 0;
  const mayBeOutdated = (failures.length > 0 || backlog > 0) && now - requestedAt < LONGEST_WATCH_MS;
  return isMergeOpen || mayBeOutdated || (polling.enabled && isUnfinished) ? nextPoll : undefined;
}

/** An obstacle is known by its name, so that it is told once for a pull request and not at every push. */
async function readChecks(pulls: PullRequests, pull: SeenPull): Promise<Check[]> {
  const stuck = { result: 'failed', verdict: 'Never finished', isObstacle: true, readLog: undefined } as const;
  return (await pulls.readChecks(pull))
    .map((check) => (check.result === 'pending' && Date.now() - check.at > STUCK_MS ? { ...check, ...stuck } : check))
    .map((check) => (check.isObstacle ? { ...check, id: `${check.verdict}: ${check.name}` } : check));
}

function tallyOf(checks: Check[]): NonNullable<ChecksEvent['tally']> {
  const count = (wanted: Check['result']): number => checks.filter(({ result }) => result === wanted).length;
  return { passed: count('passed'), failed: count('failed'), pending: count('pending') };
}

function failingIn(checks: Check[]): string[] {
  return checks.flatMap(({ id, result }) => (result === 'failed' ? id : []));
}

/** Plain failures come first, and so get the logs. */
async function withLogs(failed: Check[], lines: number): Promise<FailedCheck[]> {
  const failures: FailedCheck[] = [];
  const inOrder = failed.toSorted((a, b) => Number(Boolean(a.verdict)) - Number(Boolean(b.verdict)));
  for (const { id, name, url, details, verdict, isObstacle, readLog } of inOrder) {
    // A failure is still worth telling when its log has expired or cannot be fetched.
    const reading = failures.length < MOST_LOGS ? readLog?.(lines) : undefined;
    const log = await reading?.catch((thrown) => `(Its log could not be read: ${failureOf(thrown).error})`);
    failures.push({ id, name, url, verdict, isObstacle, details: [details, log].filter(Boolean).join('\n') });
  }
  return failures;
}
