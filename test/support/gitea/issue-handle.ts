import { type ActOptions, type Api, MAINTAINER } from './api.ts';

export interface Comment {
  id: number;
  author: string;
  body: string;
  url: string;
  createdAt: string;
}

interface ApiComment {
  id: number;
  user: { login: string };
  body: string;
  html_url: string;
  created_at: string;
}

const commentOf = ({ id, user, body, html_url, created_at }: ApiComment): Comment => ({
  id,
  author: user.login,
  body,
  url: html_url,
  createdAt: created_at,
});

/** An issue as people use it. Gitea sends an action's webhook some time after its promise settles. */
export function issueHandle(api: Api, fullName: string, { number, html_url }: { number: number; html_url: string }) {
  const issues = `/repos/${fullName}/issues`;
  const path = `${issues}/${number}`;
  const change = (body: object, { by = MAINTAINER }: ActOptions = {}) => api('PATCH', path, { by, body });

  async function labelId(name: string): Promise<number> {
    const labels = await api<{ id: number; name: string }[]>('GET', `/repos/${fullName}/labels?limit=50`);
    const label = labels.find((each) => each.name === name);
    // Gitea would answer 200 and add nothing.
    if (!label) throw new Error(`${fullName} has no label ${name}`);
    return label.id;
  }

  return {
    number,
    ref: `gitea:${fullName}#${number}`,
    url: html_url,

    comments: async () => (await api<ApiComment[]>('GET', `${path}/comments`)).map(commentOf),
    /** Those on the comment, or without one, on the issue. */
    async reactions(comment?: Comment): Promise<{ by: string; content: string }[]> {
      const target = comment ? `${issues}/comments/${comment.id}` : path;
      const found = await api<{ user: { login: string }; content: string }[] | null>('GET', `${target}/reactions`);
      return (found ?? []).map(({ user, content }) => ({ by: user.login, content }));
    },

    comment: async (body: string, { by = MAINTAINER }: ActOptions = {}) =>
      commentOf(await api<ApiComment>('POST', `${path}/comments`, { by, body: { body } })),
    editComment: (comment: Comment, body: string, { by = comment.author }: ActOptions = {}) =>
      api('PATCH', `${issues}/comments/${comment.id}`, { by, body: { body } }),
    attach(comment: Comment, name: string, content: string) {
      const body = new FormData();
      body.set('attachment', new Blob([content]), name);
      return api('POST', `${issues}/comments/${comment.id}/assets`, { by: comment.author, body });
    },
    deleteComment: (comment: Comment, { by = comment.author }: ActOptions = {}) =>
      api('DELETE', `${issues}/comments/${comment.id}`, { by }),
    label: async (name: string, { by = MAINTAINER }: ActOptions = {}) =>
      api('POST', `${path}/labels`, { by, body: { labels: [await labelId(name)] } }),
    unlabel: async (name: string, { by = MAINTAINER }: ActOptions = {}) =>
      api('DELETE', `${path}/labels/${await labelId(name)}`, { by }),
    close: (options?: ActOptions) => change({ state: 'closed' }, options),
    reopen: (options?: ActOptions) => change({ state: 'open' }, options),
    edit: (fields: { title?: string; body?: string }, options?: ActOptions) => change(fields, options),
    delete: () => api('DELETE', path),
  };
}
