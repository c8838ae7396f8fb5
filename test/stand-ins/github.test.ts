import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { Octokit } from '@octokit/rest';
import { verify } from '@octokit/webhooks-methods';
import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '../support/free-port.ts';
import { startGitHub } from '../support/github/stand-in.ts';
import { until } from '../support/until.ts';

const target = { owner: 'Acme', repo: 'SHOP', issue_number: 1 };
const quiet = { debug() {}, info() {}, warn() {}, error() {} };

async function scene() {
  const github = await startGitHub();
  onTestFinished(() => github.close());
  const repo = github.createRepo('acme/shop');
  const client = (auth = github.token) => new Octokit({ baseUrl: github.url, auth, log: quiet });
  const api = client();
  const post = (body: string) => api.issues.createComment({ ...target, body });
  return { github, repo, issue: repo.openIssue({ labels: ['bug'] }), client, api, post };
}

test('a fault answers its error as often as asked, before or after the write', async () => {
  const { github, issue, post } = await scene();
  github.fail({ method: 'POST', path: /comments$/, status: 429, times: 2, headers: { 'retry-after': '3' } });
  github.fail({ path: /comments$/, status: 502, afterEffect: true });
  await expect(post('a')).rejects.toMatchObject({ response: { headers: { 'retry-after': '3' } } });
  for (const body of ['b', 'c']) await expect(post(body)).rejects.toThrow();
  await post('d');
  expect(github.requests.map(({ status }) => status)).toEqual([429, 429, 502, 201]);
  expect(issue.posted().map(({ body }) => body)).toEqual(['c', 'd']);
});

test.each([false, true])('a hang holds a request until its release (afterEffect: %s)', async (afterEffect) => {
  const { github, issue, api, post } = await scene();
  const release = github.hang({ method: 'POST', path: /comments$/, afterEffect });
  const posting = post('held');
  await until('the request', () => github.requests.length === 1);
  await api.issues.get(target);
  expect(github.requests[0]?.status).toBe(0);
  expect(issue.posted()).toHaveLength(afterEffect ? 1 : 0);
  release();
  expect((await posting).status).toBe(201);
});

test('closing does not wait for a request that hangs', async () => {
  const { github, post } = await scene();
  github.hang({ path: /comments$/ });
  const refused = expect(post('held')).rejects.toThrow();
  await until('the request', () => github.requests.length === 1);
  await github.close();
  await refused;
});

test('it refuses a wrong token, an unknown issue and an overlong comment', async () => {
  const { client, api, post } = await scene();
  await expect(client('wrong').users.getAuthenticated()).rejects.toMatchObject({ status: 401 });
  await expect(api.issues.get({ ...target, issue_number: 2 })).rejects.toMatchObject({ status: 404 });
  await expect(post('x'.repeat(65_537))).rejects.toMatchObject({ status: 422 });
  expect((await post('🙂'.repeat(65_536))).data.user?.login).toBe('maintainer');
});

test('a renamed repository redirects reads and writes, and comments are paged and filtered', async () => {
  const { github, repo, issue, api, post } = await scene();
  await issue.comment('old', { at: '2020-01-01' });
  for (const body of ['a', 'b']) await issue.comment(body);
  repo.rename('acme/store');
  await post('c');
  const comments = await api.paginate(api.issues.listComments, { ...target, per_page: 2, since: '2021-01-01' });
  expect(comments.map(({ body }) => body)).toEqual(['a', 'b', 'c']);
  expect(github.requests.map(({ status }) => status)).toEqual([307, 201, 301, 200, 200]);
  expect((await api.repos.get(target)).data).toMatchObject({ id: repo.id, full_name: 'acme/store' });
});

test('a reaction is added once', async () => {
  const { github, repo, issue, api } = await scene();
  const { comment } = await issue.comment('hello');
  const inline = repo.addReviewComment(issue.number, 'here');
  const eyes = { ...target, content: 'eyes' } as const;
  await api.reactions.createForIssue(eyes);
  await api.reactions.createForPullRequestReviewComment({ ...eyes, comment_id: inline.id });
  await api.reactions.createForIssueComment({ ...eyes, comment_id: comment.id });
  await api.reactions.createForIssueComment({ ...eyes, comment_id: comment.id });
  expect(github.requests.map(({ status }) => status)).toEqual([201, 201, 201, 200]);
  expect([issue, inline, comment].map(({ reactions }) => reactions)).toEqual([['eyes'], ['eyes'], ['eyes']]);
});

test('webhooks are signed, and one that failed can be sent until it is accepted', async () => {
  const { github, repo, issue, post } = await scene();
  const port = await freePort();
  github.sendWebhooksTo(`http://127.0.0.1:${port}`, 'secret');
  const { status, delivery } = await issue.comment('hello', { by: 'ci[bot]' });
  expect(status).toBe(0);

  const received: { action: string }[] = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const signed = await verify('secret', body, String(request.headers['x-hub-signature-256']));
    received.push(JSON.parse(body.startsWith('{') ? body : String(new URLSearchParams(body).get('payload'))));
    response.writeHead(signed ? 202 : 401).end();
  });
  onTestFinished(() => void server.close());
  const sending = github.deliver(delivery, { untilAccepted: true, form: true });
  server.listen(port, '127.0.0.1');
  expect(await sending).toMatchObject({ status: 202, delivery: { guid: delivery.guid } });

  await issue.unlabel('bug', { webhook: false });
  await issue.close({ by: 'outsider' });
  await post('posted');
  await until('three webhooks', () => received.length === 3);
  expect(received).toMatchObject([
    { action: 'created', comment: { body: 'hello' }, sender: { type: 'Bot' } },
    { action: 'closed', issue: { state: 'closed', labels: [] } },
    { action: 'created', comment: { body: 'posted' } },
  ]);
  expect(repo.events.map(({ event, actor }) => `${actor} ${event}`)).toEqual([
    'maintainer labeled',
    'maintainer unlabeled',
    'outsider closed',
  ]);
});
