import { z } from 'zod';
import { placeSchema, workItemSchema } from '../work-item.ts';

/**
 * What can be approved in a commit, each as a digest. `change` is all that it changes but our bookkeeping, `code` is
 * that without documents, and `sensitive` is the part on sensitive paths. One that it has nothing of is absent.
 */
const digestsSchema = z.object({
  requirements: z.string().optional(),
  design: z.string().optional(),
  sensitive: z.string().optional(),
  code: z.string(),
  change: z.string(),
});
export type Digests = z.infer<typeof digestsSchema>;
export type Subject = keyof Digests;

const checksSchema = z.object({ failed: z.array(z.string()), isPending: z.boolean() });

/** The tip of the work item's branch, or of a pull request that is linked to it, as the remote has it. */
export const headSchema = z.object({
  commit: z.string(),
  mergeBase: z.string(),
  branch: z.string(),
  /** The pull request, or else the work item. */
  page: z.object({ provider: z.string(), url: z.string() }),
  pull: placeSchema.optional(),
  digests: digestsSchema,
  /** The first few sensitive paths that it changes, and the glob that makes the first one so. */
  sensitive: z.object({ glob: z.string(), paths: z.array(z.string()) }).optional(),
  specFiles: z.array(z.string()),
  /** Absent until a pull request's have been read for this commit. */
  checks: checksSchema.optional(),
});
export type Head = z.infer<typeof headSchema>;

/** What the runner has read in its mirror. */
export const pushedSchema = z.object({
  /** The work item's own branch first. */
  heads: z.array(headSchema),
  declaredTier: z.number().optional(),
  /** By gate: how the first head differs from what a person last had before them. */
  since: z.record(z.string(), z.object({ from: z.string(), files: z.array(z.string()), patch: z.string() })),
});
export type Pushed = z.infer<typeof pushedSchema>;

/** Of the commit that a review was written on. */
export const reviewedSchema = digestsSchema.optional();

/** An open pull request, as its code host has it. */
export const openPullSchema = z.object({
  item: workItemSchema,
  sha: z.string(),
  base: z.string().optional(),
  checks: checksSchema,
});
export type OpenPull = z.infer<typeof openPullSchema>;

/** The comment or review in which a person decided something. */
export const sourceSchema = z.object({ place: placeSchema, nodeId: z.string(), isReview: z.boolean(), at: z.number() });
export type Source = z.infer<typeof sourceSchema>;
