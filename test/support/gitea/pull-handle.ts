import { until } from '../until.ts';
import { type ActOptions, type Api, MAINTAINER } from './api.ts';
import type { Browser } from './browser.ts';
import { issueHandle } from './issue-handle.ts';

export interface Inline {
  path: string;
  line: number;
  body: string;
}

export interface Review {
  id: number;
  html_url: string;
}

const EVENTS = { CHANGES_REQUESTED: 'REQUEST_CHANGES', COMMENTED: 'COMMENT', APPROVED: 'APPROVED', PENDING: 'PENDING' };

/** A pull request as people use it. */
export function pullHandle(api: Api, browser: Browser, fullName: string, pull: { number: number; html_url: string }) {
  const repo = `/repos/${fullName}`;
  const path = `${repo}/pulls/${pull.number}`;
  const read = () => api<{ head: { sha: string }; body: string; draft: boolean; merged: boolean }>('GET', path);

  return {
    ...issueHandle(api, fullName, pull),
    read,

    review(state: keyof typeof EVENTS, body: string, inline: Inline[] = [], { by = MAINTAINER }: ActOptions = {}) {
      const comments = inline.map(({ line, ...said }) => ({ ...said, new_position: line }));
      return api<Review>('POST', `${path}/reviews`, { by, body: { event: EVENTS[state], body, comments } });
    },
    submit: (draft: Review, state: keyof typeof EVENTS, body: string) =>
      api<Review>('POST', `${path}/reviews/${draft.id}`, { by: MAINTAINER, body: { event: EVENTS[state], body } }),
    dismiss: ({ id }: Review) => api('POST', `${path}/reviews/${id}/dismissals`, { body: { message: 'Withdrawn.' } }),

    /** Only the site's pages can reply in a thread. */
    async reply(to: Review, { path: file, line, body }: Inline, { by = MAINTAINER }: ActOptions = {}) {
      const spot = { side: 'proposed', path: file, line, latest_commit_id: (await read()).head.sha };
      const form = { ...spot, origin: 'timeline', reply: to.id, single_review: 'true', content: body };
      await browser(by, `/${fullName}/pulls/${pull.number}/files/reviews/comments`, form);
    },

    /** Those of every review, oldest first. Gitea lists a review's lines in a different order from call to call. */
    async inlineComments() {
      const reviews = await api<Review[]>('GET', `${path}/reviews`);
      type Listed = {
        id: number;
        path: string;
        position: number;
        body: string;
        html_url: string;
        user: { login: string };
      }[];
      const lists = await Promise.all(reviews.map(({ id }) => api<Listed>('GET', `${path}/reviews/${id}/comments`)));
      return lists.flat().sort((a, b) => a.id - b.id);
    },

    /** A commit status on the current head. */
    status: async (context: string, state: string, description?: string) =>
      api('POST', `${repo}/statuses/${(await read()).head.sha}`, { body: { context, state, description } }),
    statuses: async () =>
      (
        await api<{ statuses: { context: string; status: string; description: string }[] | null }>(
          'GET',
          `${repo}/commits/${(await read()).head.sha}/status`,
        )
      ).statuses ?? [],

    /** Gitea refuses until it has checked for conflicts, which it may put off until someone looks. */
    merge: () =>
      until('the merge', async () => {
        await read();
        await api('POST', `${path}/merge`, { by: MAINTAINER, body: { Do: 'merge' } });
        return true;
      }),
  };
}
