import { settingsFor } from '../../../libs/config/settings.ts';
import { isByAuthorizedUser } from '../../../libs/domain/hearing.ts';
import type { Connected } from '../../../libs/platform/connect.ts';
import { type Failure, ifThere } from '../../../libs/platform/errors.ts';
import { OVERLAP_MS } from '../../../libs/platform/tracker.ts';
import { findSession } from '../../../libs/store/links.ts';
import { type Lease, type PollState, pollStates } from '../../../libs/store/polls.ts';
import { requestChecks } from '../pulls/inspect-checks.ts';
import { issueHints } from '../pulls/issue-hints.ts';
import { acceptFindings } from './accept-findings.ts';
import { findEdits } from './edits.ts';
import { catchUp, catchUpPulls, findHistories } from './first-sight.ts';
import { Survey } from './survey.ts';
import { takeNews } from './take-news.ts';
import { type Target, withAllWatched } from './targets.ts';

// Strangers write these, so their room in Redis is fixed.
const MOST_TEXTS = 100;
const MOST_CHARACTERS = 200_000;
const NEVER = Number.MAX_SAFE_INTEGER;

interface Assignment {
  name: string;
  target: Target;
  lease: Lease;
  startsFrom: number;
  /** Also those that the thread shows as answered. */
  replayStarts?: boolean;
  /** On first sight, what was written since then is not old. */
  newsFrom?: number;
  /** `target.watched` has only some of its sessions. */
  isPartlyWatched?: boolean;
  /** Whether to sweep, given whether that is due. */
  sweeps?(isDue: boolean): boolean;
}

/**
 * Reads everything, then accepts it in order, then moves the bookmark. What could not be read is asked for again by
 * the next poll, and what is read twice is known as seen. Returns the number of new events, and the first failure.
 */
export async function pollRepository(
  context: Connected,
  { name, target: given, lease, startsFrom, newsFrom, replayStarts, isPartlyWatched, sweeps = Boolean }: Assignment,
): Promise<{ accepted: number; failure?: Failure }> {
  const states = pollStates(context.store);
  const now = Date.now();
  const stored = await states.get(name);
  const poll = await context.platforms.tracker(given).poll({ owner: given.owner, repo: given.repo }, stored?.bookmark);
  const { repoId } = poll.code;
  // The name may have passed to another repository.
  const last = stored?.repoId === repoId ? stored : undefined;
  // Our times are turned into the platform's before they meet any of its.
  const lead = Number((await context.store.clocks.get(given.provider)) ?? 0);
  const firstSeenAt = last?.firstSeenAt ?? Math.min(newsFrom ?? now, now) + lead;

  const news = await poll.readNews(last ? firstSeenAt : newsFrom && newsFrom + lead);
  // A cycle can take long, and an edit is found only for a session that is known to watch.
  const isOutdated = isPartlyWatched || news.tickets.length > 0;
  const target = isOutdated ? await withAllWatched(context.store, name, given, poll.code) : given;
  const survey = new Survey(context, target, poll, new Set(last?.gone));
  await takeNews(survey, news, firstSeenAt);
  await findEdits(survey, news);
  const imported: string[] = [];
  const isFirstSight = !last || last.isCatchUpOwed === true;
  const caughtUp = await survey.attempt(async () => {
    for (const { number, record } of target.watched) {
      const run = `${number}/${record.generation}`;
      if (record.session?.adopt) imported.push(run);
      if (isFirstSight || (record.session?.adopt && !last.caughtUp.includes(run)))
        await catchUp(survey, number, record);
    }
    if (isFirstSight) await catchUpPulls(survey);
  });
  const isHistoryDue = !last || replayStarts || startsFrom < last.startsFrom;
  const areStartsRead =
    !isHistoryDue ||
    (await survey.attempt(() => findHistories(survey, startsFrom && startsFrom + lead, replayStarts))) === 'read';

  const isSweepDue = !last || sweeps(now - last.sweptAt >= context.config().polling.sweepSeconds * 1000);
  const sweptFrom = Math.max((last?.sweptAt ?? now) + lead - OVERLAP_MS, firstSeenAt);
  const isSwept =
    isSweepDue &&
    (target.watched.length === 0 || (await survey.attempt(() => sweepPulls(survey, sweptFrom))) === 'read');
  const isRollCallOwed = last?.isRollCallOwed || news.mayHaveLostTickets;
  const isRollCalled = isRollCallOwed && isSweepDue && (await survey.attempt(() => callRoll(survey))) === 'read';
  const accepted = await acceptFindings(survey, last?.texts ?? []);

  const transaction = lease.transaction();
  for (const number of survey.pullsToCheck) {
    const origin = { source: 'poll', deliveryId: `poll-checks-${number}-${now}`, event: 'check_run' };
    requestChecks(context, transaction, { repository: poll.code, pull: { number }, origin });
  }
  states.put(transaction, name, {
    repoId,
    bookmark: survey.hasHeld ? last?.bookmark : news.bookmark,
    firstSeenAt,
    sweptAt: isSwept ? now : (last?.sweptAt ?? now),
    startsFrom: Math.min(
      areStartsRead && !survey.histories.some((each) => survey.isHeld(each)) ? startsFrom : NEVER,
      last?.startsFrom ?? NEVER,
    ),
    caughtUp: imported,
    gone: [...survey.gone].filter((number) => target.watched.some((each) => each.number === number)),
    isRollCallOwed: isRollCallOwed && !isRollCalled,
    isCatchUpOwed: caughtUp === 'failed',
    texts: rememberTexts(survey, last?.texts ?? []),
  });
  await transaction.commit();
  return { accepted, failure: survey.failures[0] };
}

/** A re-run check, a conflict with a moved base, and perhaps a bare approval change nothing that the news list. */
async function sweepPulls(survey: Survey, since: number): Promise<void> {
  const { store } = survey.context;
  for (const pull of await survey.listOpenPulls()) {
    if (!(await findSession(store, pull.item, await issueHints(store, pull)))) continue;
    survey.pullsToCheck.add(pull.item.number);
    await survey.attempt(async () => survey.events.push(...(await survey.readReviews(pull, since))));
  }
}

/** No listing announces a deletion or a transfer, so each watched item that is not among the open ones is asked for. */
async function callRoll(survey: Survey): Promise<void> {
  const { poll, target } = survey;
  const numbers = target.watched.flatMap(({ number, record: { item } }) =>
    item.repoId === poll.code.repoId && item.number === number ? [number] : [],
  );
  const isListingCheaper = Math.max(poll.pagesOfOpenTickets, 1) < numbers.length;
  const open = isListingCheaper ? await ifThere(poll.listOpen()) : [];
  if (!open) return;
  const listed = new Set(open.map(({ item }) => item.number));
  for (const number of numbers) if (!listed.has(number)) await survey.attempt(() => survey.ticket(number));
}

/** Outsiders' descriptions, newest first. A server that keeps no edit history has no other record of what a start approved. */
function rememberTexts({ context, target, tickets }: Survey, earlier: PollState['texts']): PollState['texts'] {
  const settings = settingsFor(context.config(), target);
  const read = [...tickets.values()].flatMap((seen) =>
    seen?.ticket.open && !isByAuthorizedUser(seen.ticket, settings)
      ? [{ number: seen.item.number, body: seen.ticket.body, at: seen.updatedAt }]
      : [],
  );
  let room = MOST_CHARACTERS;
  return [...read, ...earlier.filter(({ number }) => !tickets.has(number))]
    .sort((a, b) => b.at - a.at)
    .slice(0, MOST_TEXTS)
    .filter(({ body }) => {
      room -= body.length;
      return room >= 0;
    });
}
