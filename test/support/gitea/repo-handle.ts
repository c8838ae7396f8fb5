import { type ActOptions, type Api, MAINTAINER } from './api.ts';
import { issueHandle } from './issue-handle.ts';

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

/** The organisation must exist. */
export async function createRepo(api: Api, fullName: string, options: RepoOptions) {
  const { defaultBranch = 'trunk', files = { 'README.md': '# Shop\n' }, labels = [], collaborators = {} } = options;
  const [owner, name] = fullName.split('/');
  const path = `/repos/${fullName}`;
  const repo = await api<{ id: number; clone_url: string }>('POST', `/orgs/${owner}/repos`, {
    body: { name, private: options.private ?? false, default_branch: defaultBranch },
  });
  const created = Object.entries(files).map(([file, text]) => ({
    operation: 'create',
    path: file,
    content: Buffer.from(text).toString('base64'),
  }));
  await api('POST', `${path}/contents`, { body: { message: 'Start', files: created } });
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

  return {
    id: repo.id,
    fullName,
    cloneUrl: repo.clone_url,

    /** From then on, Gitea posts what happens to issues and their comments to `url`, signed with `secret`. */
    addWebhook: (url: string, secret: string, events = ['issues', 'issue_comment']) =>
      api('POST', `${path}/hooks`, {
        body: { type: 'gitea', active: true, events, config: { url, secret, content_type: 'json' } },
      }),

    async openIssue(issue: IssueOptions = {}): Promise<ReturnType<typeof issueHandle>> {
      const { title = 'An issue', body = 'Something needs doing.', by = MAINTAINER } = issue;
      const fields = { title, body, labels: issue.labels?.map(labelId) };
      return issueHandle(api, fullName, await api('POST', `${path}/issues`, { by, body: fields }));
    },
  };
}
