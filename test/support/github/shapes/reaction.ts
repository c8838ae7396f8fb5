import { type Identity, TOKEN_USER, timestamp, type World } from '../model.ts';
import { userJson } from './user.ts';

export const REACTIONS = ['+1', '-1', 'laugh', 'confused', 'heart', 'hooray', 'rocket', 'eyes'] as const;

type Reaction = (typeof REACTIONS)[number];

export function reactionJson(world: World, subject: Identity, content: Reaction) {
  const { id, nodeId } = world.identityOf('REA', `${subject.id} ${content}`);
  return { id, node_id: nodeId, user: userJson(world, TOKEN_USER), content, created_at: timestamp() };
}

export function reactionCountsJson(subjectUrl: string, reactions: string[]) {
  const counts = Object.fromEntries(REACTIONS.map((content) => [content, Number(reactions.includes(content))]));
  return { url: `${subjectUrl}/reactions`, total_count: reactions.length, ...(counts as Record<Reaction, number>) };
}
