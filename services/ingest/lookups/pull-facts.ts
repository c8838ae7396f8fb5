import type { NewsOf } from '../../../libs/domain/inbox/process-events.ts';
import type { OpenPull, Source } from '../../../libs/domain/process/work.ts';
import { type Place, workItemId } from '../../../libs/domain/work-item.ts';
import type { Platforms } from '../../../libs/platform/connect.ts';
import { ifThere } from '../../../libs/platform/errors.ts';
import { OVERLAP_MS } from '../../../libs/platform/tracker.ts';

/** A check that has been pending for longer will never end. */
const STUCK_MS = 7 * 3600_000;
const LISTED_CHECKS = 20;

type Facts = Pick<NewsOf<'pull-files'>, 'pulls' | 'objections' | 'gone' | 'words'>;
type Decisions = Pick<Facts, 'gone' | 'words'>;

/** How a work item's pull requests stand, and what has become of the comments and reviews that decided something. */
export async function readPullFacts(
  platforms: Platforms,
  places: readonly Place[],
  sources: readonly Source[],
): Promise<Facts> {
  const pulls: OpenPull[] = [];
  const objections: Facts['objections'] = [];
  for (const place of places) {
    const host = platforms.codeHost(place).pulls;
    const pull = await ifThere(host?.read(place));
    if (!host || !pull?.sha || !pull.ticket.open) continue;
    const verdicts = (await host.listReviews(pull.item)).filter(({ reviewState }) => reviewState !== 'commented');
    for (const { author, reviewState, commit, nodeId, createdAt: at } of new Map(
      verdicts.map((each) => [each.author?.id, each]),
    ).values())
      if (author && reviewState === 'changes_requested' && commit === pull.sha)
        objections.push({ author, source: { place, nodeId, isReview: true, at } });
    const checks = await host.readChecks(pull);
    const failed = checks.flatMap(({ result, isObstacle, name }) => (result === 'failed' && !isObstacle ? name : []));
    const isPending = checks.some(({ result, at }) => result === 'pending' && Date.now() - at < STUCK_MS);
    pulls.push({
      item: pull.item,
      sha: pull.sha,
      base: pull.base,
      checks: { failed: failed.slice(0, LISTED_CHECKS), isPending },
    });
  }
  return { pulls, objections, ...(await readDecisions(platforms, sources)) };
}

async function readDecisions(platforms: Platforms, sources: readonly Source[]): Promise<Decisions> {
  const found: Decisions = { gone: [], words: {} };
  const listingOf = ({ place, isReview }: Source): string => `${workItemId(place)} ${isReview}`;
  for (const [listing, { place, isReview }] of new Map(sources.map((source) => [listingOf(source), source]))) {
    const wanted = sources.filter((source) => listingOf(source) === listing);
    const since = Math.min(...wanted.map(({ at }) => at)) - OVERLAP_MS;
    const listed = await ifThere(
      isReview
        ? platforms.codeHost(place).pulls?.listReviews(place)
        : platforms.tracker(place).readComments(place, since),
    );
    // A push or a later review is judged by what it holds, so only a person's dismissal takes a review back.
    const hasDismissed = listed?.some(
      ({ nodeId, reviewState }) => reviewState === 'dismissed' && wanted.some((each) => each.nodeId === nodeId),
    );
    const lapsed = (hasDismissed && (await platforms.codeHost(place).pulls?.listLapsedReviews?.(place))) || [];
    for (const { nodeId, at } of listed ? wanted : []) {
      const remark = listed?.find((each) => each.nodeId === nodeId);
      if (remark?.reviewId && lapsed.includes(remark.reviewId)) continue;
      // A listing may not have the newest yet.
      const isDue = Date.now() - at > OVERLAP_MS || listed?.some(({ createdAt }) => createdAt > at);
      if (remark ? remark.reviewState === 'dismissed' : isDue) found.gone.push(nodeId);
      else if (remark) found.words[nodeId] = { body: remark.body, reviewState: remark.reviewState };
    }
  }
  return found;
}
