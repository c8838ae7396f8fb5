import { type ActOptions, type Api, BOT, MAINTAINER } from './api.ts';
import type { Browser } from './browser.ts';
import { issueHandle } from './issue-handle.ts';
import { pullHandle } from './pull-handle.ts';

export interface RepoOptions {
  private?: boolean;
  defaultBranch?: string;
  /** Contents of the first commit, by relative path. */
  files?: Record<string, string>;
  labels?: string[];
  /** Rights by login, over those of the bot and `maintainer`, who may write. */
  collaborators?: Record<string, 'read' | 'write' | 'admin'>;
}

interface IssueOptions extends ActOptions {
  title?: string;
  body?: string;
  /** Gitea drops them unless the author may write. */
  labels?: string[];
}

interface PullOptions extends IssueOptions {
  branch?: string;
  files?: Record<string, string>;
  /** Its author forks the repository first. */
  fromFork?: boolean;
}

/** The organisation must exist. */
export async function createRepo(api: Api, browser: Browser, fullName: string, options: RepoOptions) {
  const { defaultBranch = 'trunk', files = { 'README.md': '# Shop\n' }, labels = [], collaborators = {} } = options;
  const [owner, name] = fullName.split('/');
  const path = `/repos/${fullName}`;
  const repo = await api<{ id: number; clone_url: string }>('POST', `/orgs/${owner}/repos`, {
    body: { name, private: options.private ?? false, default_branch: defaultBranch },
  });
  await commit(files);
  for (const [login, permission] of Object.entries(collaborators)) {
    await api('PUT', `${path}/collaborators/${login}`, { body: { permission } });
  }
  const labelIds = new Map<string, number>();
  for (const label of labels) {
    const { id } = await api<{ id: number }>('POST', `${path}/labels`, { body: { name: label, color: '#336699' } });
    labelIds.set(label, id);
  }

  function labelId(label: string): number {
    const id = labelIds.get(label);
    if (id === undefined) throw new Error(`${fullName} was created without the label ${label}`);
    return id;
  }

  /** Adds files in one commit. */
  function commit(added: Record<string, string>, to: { branch?: string; new_branch?: string } = {}, inRepo = path) {
    const files = Object.entries(added).map(([file, text]) => ({
      operation: 'create',
      path: file,
      content: Buffer.from(text).toString('base64'),
    }));
    return api('POST', `${inRepo}/contents`, { body: { message: 'Add files', files, ...to } });
  }

  return {
    commit,
    browser,
    id: repo.id,
    fullName,
    cloneUrl: repo.clone_url,

    /** From then on, Gitea posts what happens to issues, pull requests and checks to `url`, signed with `secret`. */
    addWebhook: (url: string, secret: string, events = ['issues', 'pull_request', 'status', 'push']) =>
      api('POST', `${path}/hooks`, {
        body: { type: 'gitea', active: true, events, config: { url, secret, content_type: 'json' } },
      }),

    async openPull(pull: PullOptions = {}): Promise<ReturnType<typeof pullHandle>> {
      const { title = 'A change', body = '', by = BOT, branch = 'work', fromFork } = pull;
      if (fromFork) await api('POST', `${path}/forks`, { by, body: {} });
      const changes = pull.files ?? { [`${branch}.txt`]: 'one\ntwo\nthree\n' };
      await commit(changes, { new_branch: branch }, fromFork ? `/repos/${by}/${name}` : path);
      const fields = { title, body, head: fromFork ? `${by}:${branch}` : branch, base: defaultBranch };
      const labelled = { ...fields, labels: pull.labels?.map(labelId) };
      return pullHandle(api, browser, fullName, await api('POST', `${path}/pulls`, { by, body: labelled }));
    },

    /** Open or closed, whoever opened them. */
    pulls: async () =>
      (await api<{ number: number; html_url: string }[]>('GET', `${path}/pulls?state=all`)).map((pull) =>
        pullHandle(api, browser, fullName, pull),
      ),

    async openIssue(issue: IssueOptions = {}): Promise<ReturnType<typeof issueHandle>> {
      const { title = 'An issue', body = 'Something needs doing.', by = MAINTAINER } = issue;
      const fields = { title, body, labels: issue.labels?.map(labelId) };
      return issueHandle(api, fullName, await api('POST', `${path}/issues`, { by, body: fields }));
    },
  };
}
