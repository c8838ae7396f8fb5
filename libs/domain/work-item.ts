import { z } from 'zod';

/** An issue or pull request that can be posted on. */
export const placeSchema = z.object({
  host: z.string(),
  repoId: z.string(),
  owner: z.string(),
  repo: z.string(),
  number: z.number().int().positive(),
});
export type Place = z.infer<typeof placeSchema>;

export const workItemSchema = placeSchema.extend({
  kind: z.enum(['issue', 'pull']),
  title: z.string(),
  url: z.string(),
  cloneUrl: z.string().optional(),
  sshUrl: z.string().optional(),
  defaultBranch: z.string().optional(),
  /** A pull request's head, once known. */
  head: z.object({ branch: z.string(), fromFork: z.boolean() }).optional(),
});
export type WorkItem = z.infer<typeof workItemSchema>;

export const actorSchema = z.object({ id: z.string(), login: z.string(), isBot: z.boolean() });
export type Actor = z.infer<typeof actorSchema>;

/** Names one comment on GitHub, without anything that it says. */
export const commentLinkSchema = z.object({
  kind: z.enum(['issue-comment', 'review', 'review-comment']),
  id: z.string(),
  nodeId: z.string(),
  url: z.string(),
});
export type CommentLink = z.infer<typeof commentLinkSchema>;

/** Survives a rename or transfer of the repository. */
export function workItemId(place: Place): string {
  return `${repositoryKey(place)}#${place.number}`;
}

export function repositoryKey({ host, repoId }: Pick<Place, 'host' | 'repoId'>): string {
  return `${host}/${repoId}`;
}

export function repositoryOf(itemId: string): string {
  return itemId.replace(/#.*/, '');
}

export function placeOf({ host, repoId, owner, repo, number }: Place): Place {
  return { host, repoId, owner, repo, number };
}
