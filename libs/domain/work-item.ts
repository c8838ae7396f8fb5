import { z } from 'zod';

/** A repository by name. Names can change; `repositoryKey` cannot. */
const repositoryNameSchema = z.object({
  /** The platform's name in the registry. */
  provider: z.string(),
  host: z.string(),
  owner: z.string(),
  repo: z.string(),
});
export type RepositoryName = z.infer<typeof repositoryNameSchema>;

export const repositorySchema = repositoryNameSchema.extend({ repoId: z.string() });
export type Repository = z.infer<typeof repositorySchema>;

/** The address of an issue or pull request, as people write it. */
export const refSchema = repositoryNameSchema.extend({ number: z.number().int().positive() });
export type Ref = z.infer<typeof refSchema>;

/** An issue or pull request that can be posted on. */
export const placeSchema = refSchema.extend({ repoId: z.string() });
export type Place = z.infer<typeof placeSchema>;

/** A repository on a code host, with what it takes to clone it. */
export const codeSchema = repositorySchema.extend({
  cloneUrl: z.string().optional(),
  sshUrl: z.string().optional(),
  defaultBranch: z.string().optional(),
});
export type Code = z.infer<typeof codeSchema>;

export const workItemSchema = placeSchema.extend({
  kind: z.enum(['issue', 'pull']),
  title: z.string(),
  url: z.string(),
  /** Where its work is done, which need not be where its ticket is. */
  code: codeSchema,
  /** Its repository's name in the config, which may be a former one. */
  entryName: z.string().optional(),
  /** A pull request's head, once known. */
  head: z.object({ branch: z.string(), fromFork: z.boolean() }).optional(),
});
export type WorkItem = z.infer<typeof workItemSchema>;

export const actorSchema = z.object({
  id: z.string(),
  login: z.string(),
  isBot: z.boolean(),
  /** The other logins that the platform shows this bot under. */
  aliases: z.array(z.string()).optional(),
});
export type Actor = z.infer<typeof actorSchema>;

/** Names one comment, without anything that it says. */
export const commentLinkSchema = z.object({
  kind: z.enum(['issue-comment', 'review', 'review-comment']),
  /** Grows with each comment of its kind. */
  id: z.string(),
  /** Unique on its host, across kinds. */
  nodeId: z.string(),
  url: z.string(),
});
export type CommentLink = z.infer<typeof commentLinkSchema>;

/** A file that was uploaded with a comment or a description. Both fields are its author's words. */
export const attachmentSchema = z.object({ name: z.string(), url: z.string() });
export type Attachment = z.infer<typeof attachmentSchema>;

/** An attachment of an authorized person's, with what it was attached to. */
export const fileSchema = attachmentSchema.extend({ place: placeSchema, comment: commentLinkSchema.optional() });
export type AttachedFile = z.infer<typeof fileSchema>;

/** How an event came in. It follows the event into the log, so that one comment can be traced. */
export const originSchema = z.object({
  /** A webhook's name, `poll`, `sessions` for an operator, or `service`. */
  source: z.string(),
  deliveryId: z.string(),
  event: z.string().optional(),
  action: z.string().optional(),
});
export type Origin = z.infer<typeof originSchema>;

export function isFromTicket({ source }: Origin): boolean {
  return source !== 'sessions' && source !== 'service';
}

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

export function placeOf({ provider, host, repoId, owner, repo, number }: Place): Place {
  return { provider, host, repoId, owner, repo, number };
}
