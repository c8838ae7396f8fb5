import { settingsFor } from '../../../libs/config/settings.ts';
import type { ChecksEvent, FailedCheck } from '../../../libs/domain/inbox/ticket-events.ts';
import type { ChecksRequest } from '../../../libs/domain/lookup.ts';
import { type Place, repositoryKey, workItemId } from '../../../libs/domain/work-item.ts';
import type { Connected } from '../../../libs/platform/connect.ts';
import { ifThere } from '../../../libs/platform/errors.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import { type Consumer, DONE, type Verdict } from '../../../libs/queue/consume.ts';
import type { Entry } from '../../../libs/queue/lane.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import type { Transaction } from '../../../libs/store/transaction.ts';
import { handOver, readNamedIssues } from './claims.ts';
import { tryLater } from './complete-event.ts';

/** After a push, a code host takes a while to create checks and to work out whether it can merge. */
const WARM_UP_MS = 120_000;
/** Checks that are pending for longer are left to the sweep. */
const LONGEST_WATCH_MS = 6 * 3600_000;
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
        const verdict = tryLater(
          context,
          work,
          'number' in pull ? formatRef({ ...repository, ...pull }) : undefined,
          thrown,
        );
        // The others go, or requests would pile up for as long as the code host fails.
        return verdict.outcome === 'wait' ? { outcome: 'done', taken, againAt: verdict.until } : { ...verdict, taken };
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
  const checks = record && ci.enabled ? await pulls.readChecks(place, sha) : [];
  const told = record?.session?.ci?.[workItemId(item)];
  const failed = checks.filter(({ id, result }) => result === 'failed' && !told?.reported.includes(id));
  const isPending = checks.some(({ result }) => result === 'pending');
  const settlesAt = Math.min(...failed.map(({ endedAt }) => endedAt)) + ci.settleSeconds * 1000;
  const isSettling = failed.length > 0 && isPending && now < settlesAt;

  const failures: FailedCheck[] = [];
  for (const { id, name, url, details, readLog } of isSettling ? [] : failed) {
    // A failure is still worth telling when its log has expired or cannot be fetched.
    const log = failures.length < MOST_LOGS ? await readLog?.(ci.logLines).catch(() => undefined) : undefined;
    failures.push({ id, name, url, details: log ?? details });
  }
  const event: ChecksEvent = {
    ...happening,
    type: 'checks',
    sha,
    failures,
    merge: pull.merge === 'pending' ? 'unknown' : pull.merge,
  };
  if (record || reading.named.length > 0) await handOver(context, transaction, [event], reading);

  if (!record || !ci.enabled) return undefined;
  const nextPoll = now + polling.intervalSeconds * 1000;
  if (isSettling) return Math.min(settlesAt, nextPoll, now + SETTLING_PAUSE_MS);
  const isMergeOpen = pull.merge === 'pending' && now - requestedAt < WARM_UP_MS;
  const isFirstLook = now - requestedAt < polling.intervalSeconds * 1000;
  const mayGetChecks = checks.length === 0 && isFirstLook && now - pull.updatedAt < WARM_UP_MS;
  const isUnfinished = (isPending || mayGetChecks) && now - requestedAt < LONGEST_WATCH_MS;
  return isMergeOpen || (polling.enabled && isUnfinished) ? nextPoll : undefined;
}
