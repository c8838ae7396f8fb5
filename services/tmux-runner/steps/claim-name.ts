import { createHash } from 'node:crypto';
import { refSlug, tmuxNameOf } from '../../../libs/platform/refs.ts';
import { keys } from '../../../libs/store/keys.ts';
import { type Probe, probe } from '../tmux/probe.ts';
import type { Visit } from '../visit.ts';

export interface Claim {
  slug: string;
  tmuxName: string;
  /** What holds the name now. */
  occupant: Probe;
}

/** `loop-<slug>`, with a suffix only when another work item owns that. A session keeps its name through a rename. */
export async function claimName({ runner, itemId, record, state }: Visit): Promise<Claim> {
  const { redis } = runner.store;
  const plain = state.slug ?? refSlug(record.item);
  const tmuxName = state.tmuxName ?? tmuxNameOf(plain);
  // Lower case, since the slug also names a folder, and some file systems ignore case.
  const field = tmuxName.toLowerCase();
  const occupant = await probe(runner, tmuxName);
  const paneOwner = 'pane' in occupant ? occupant.pane.owner : '';
  if (!paneOwner || paneOwner === itemId) {
    await redis.hsetnx(keys.tmuxNames, field, itemId);
    if ((await redis.hget(keys.tmuxNames, field)) === itemId) return { slug: plain, tmuxName, occupant };
  }
  const slug = `${refSlug(record.item)}-${createHash('sha256').update(itemId).digest('hex').slice(0, 6)}`;
  return { slug, tmuxName: tmuxNameOf(slug), occupant: await probe(runner, tmuxNameOf(slug)) };
}
