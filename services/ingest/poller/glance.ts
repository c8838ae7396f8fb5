import { isSince } from '../../../libs/domain/hearing.ts';
import { type Place, workItemId } from '../../../libs/domain/work-item.ts';
import type { Connected } from '../../../libs/platform/connect.ts';
import { ifThere } from '../../../libs/platform/errors.ts';
import { pollStates } from '../../../libs/store/polls.ts';
import { acceptedKey, readSeen } from '../../../libs/store/seen.ts';
import type { Target } from './targets.ts';

/** In one repository. The reviews of any others are found once they change their pull request. */
const MOST_PULLS = 3;

/** What an active repository needs now, asked in fewer requests than a poll makes. Only a sweep finds a review that changed no listing. */
export async function glance(context: Connected, name: string, target: Target): Promise<'nothing' | 'poll' | 'sweep'> {
  const { store, platforms } = context;
  const state = await pollStates(store).get(name);
  const seen = state?.bookmark ? await platforms.tracker(target).glance?.(state.bookmark) : undefined;
  if (!state || !seen || seen === 'changed') return 'poll';
  if (seen === 'not-free') return 'nothing';

  const sweptAt = state.sweptAt + Number((await store.clocks.get(target.provider)) ?? 0);
  for (const pull of openPulls(target, state.repoId).slice(0, MOST_PULLS)) {
    const reviews = (await ifThere(platforms.codeHost(pull).pulls?.listReviews(pull))) ?? [];
    const keys = reviews.flatMap(({ nodeId, createdAt }) =>
      isSince(createdAt, sweptAt) ? acceptedKey(pull.host, nodeId) : [],
    );
    if ((await readSeen(store, keys)).size < keys.length) return 'sweep';
  }
  return 'nothing';
}

function openPulls({ watched }: Target, repoId: string): Place[] {
  return watched.flatMap(({ number, record: { item, pulls = [], session } }) =>
    [...(item.kind === 'pull' ? [item] : []), ...pulls.map(({ place }) => place)].filter(
      (place) =>
        place.repoId === repoId && place.number === number && !session?.progress?.pulls?.[workItemId(place)]?.end,
    ),
  );
}
