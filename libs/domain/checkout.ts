import { z } from 'zod';

/** A way in which a checkout is not what its agent would expect. */
export const gapSchema = z.enum(['stale', 'submodules', 'large-files', 'work-moved']);
export type Gap = z.infer<typeof gapSchema>;

/** For commits on a machine that has no git identity. */
export const FALLBACK_AUTHOR = { name: 'the-loop', email: 'the-loop@localhost' };

/** Where unpushed commits go when their branch has moved on the remote. */
export const KEPT_BRANCHES = 'unpushed-';

/** For the ticket and for the agent. */
export const GAP_EXPLANATIONS: Record<Gap, string> = {
  stale: 'The newest code could not be fetched, so the checkout may be behind the repository.',
  submodules: 'Not every submodule could be filled. Only those that the default branch has are fetched.',
  'large-files': 'The Git LFS files could not be fetched, so they hold only pointers.',
  'work-moved': `The branch has moved on the remote, and the checkout is now at its head. Earlier commits that were not pushed are on a local branch \`${KEPT_BRANCHES}…\`, and edits that were in the way are in \`git stash\`.`,
};

/** The directory in which one work item's agent runs. */
export const checkoutSchema = z.object({
  path: z.string(),
  strategy: z.enum(['worktree', 'clone']),
  /** The checkout itself, unless it is an earlier release's worktree of this shared clone. */
  mainClone: z.string(),
  /** Absent while HEAD is detached. */
  branch: z.string().optional(),
  /** The folder that it borrows from. Absent in an earlier release's checkout. */
  mirror: z.string().optional(),
  /** The one branch that may be pushed from it. A fork's pull request has none. */
  ownBranch: z.string().optional(),
  /** The branches that an unconfined agent has pushed from it. */
  pushed: z.array(z.string()).optional(),
  gaps: z.array(gapSchema).optional(),
});

export type Checkout = z.infer<typeof checkoutSchema>;

/** What closing a session did on its host. */
export const closeReportSchema = z.object({
  wasLive: z.boolean(),
  tmux: z.enum(['kept', 'killed', 'absent']),
  checkout: z.enum(['removed', 'kept', 'kept-unsaved', 'absent', 'failed']),
  checkoutPath: z.string().optional(),
  /** The id under which a removed checkout can be recovered. */
  setAsideAs: z.string().optional(),
  /** The new name of a tmux session that stays, because a person has a pane in it. */
  tmuxLeftAs: z.string().optional(),
  unsaved: z.array(z.string()),
  /** Waiting messages that will now never be delivered. */
  dropped: z.number().int(),
  errors: z.array(z.string()),
});
export type CloseReport = z.infer<typeof closeReportSchema>;
