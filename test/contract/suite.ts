import { createHmac } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { GATE_CONTEXT } from '../../libs/platform/code-host.ts';
import { connectPlatforms } from '../../libs/platform/connect.ts';
import { failureOf } from '../../libs/platform/errors.ts';
import { parseRef } from '../../libs/platform/refs.ts';
import type { News } from '../../libs/platform/tracker.ts';
import { serve, useContexts } from '../github/context.ts';
import { until } from '../support/until.ts';
import type { Site } from './site.ts';

const SECRET = 'webhook-secret-of-the-contract';
const bodies = (remarks: { body: string }[]) => remarks.map(({ body }) => body);
const inline = (line: number, body: string) => ({ path: 'work.txt', line, body });

/** A platform's times are whole seconds, so a listing may not show a second change within one. */
function nextSecond() {
  const second = Math.floor(Date.now() / 1000);
  return until('the next second', () => Date.now() / 1000 >= second + 1);
}

/** What every `Tracker` and `CodeHost` must do. A test of a method that the platform leaves out is skipped. */
export function platformContract(openSite: () => Site | Promise<Site>): void {
  const newContext = useContexts();

  async function setUp() {
    const site = await openSite();
    const { context } = await newContext({ ...site.config, env: site.env });
    const repository = await site.createRepository({ 'README.md': '# Shop\n' });
    const { name } = repository;
    const [tracker, codeHost] = [context.platforms.tracker(name), context.platforms.codeHost(name)];
    const find = async ({ number }: { number: number }) => (await tracker.findTicket({ ...name, number })).item;

    /** Each webhook so far, translated once its signature has been checked. */
    async function listen() {
      const heard = [];
      const { headers: names, translate } = tracker.webhook;
      const url = await serve(({ headers }, body) => {
        const signature = names.signaturePrefix + createHmac('sha256', SECRET).update(body).digest('hex');
        const payload = JSON.parse(body);
        const [event, deliveryId] = [headers[names.event], headers[names.delivery]];
        if (headers[names.signature] === signature && deliveryId)
          heard.push(translate(payload, { source: 'webhook', event, deliveryId, action: payload.action }, Date.now()));
        return [202, {}];
      });
      await repository.sendWebhooksTo(url, SECRET);
      const event = (what: string, isIt) => until(what, () => heard.find(({ event }) => event && isIt(event))?.event);
      return { heard, event };
    }

    /** Each call gives the news since the last. */
    let bookmark: unknown;
    async function poll(): Promise<News> {
      const news = await (await tracker.poll(name, bookmark)).readNews(undefined);
      bookmark = JSON.parse(JSON.stringify(news.bookmark));
      expect(news.gaps).toEqual([]);
      return news;
    }
    return { context, repository, name, tracker, codeHost, find, listen, poll };
  }

  describe('a Tracker', () => {
    test('finds a ticket by its address, under an identity that survives a rename', async () => {
      const { context, repository, name, tracker, poll } = await setUp();
      const issue = await repository.openIssue({ title: 'Totals', body: 'Tax is added twice.', by: 'outsider' });
      await issue.label('bug');
      const ref = parseRef(issue.url, context.config());
      const found = await tracker.findTicket(ref);
      expect(found).toMatchObject({
        item: { ...name, number: issue.number, kind: 'issue', title: 'Totals', url: issue.url },
        ticket: { body: 'Tax is added twice.', author: 'outsider', labels: ['bug'], open: true },
        author: { login: 'outsider', id: found.ticket.authorId, isBot: false },
      });
      expect(found.item.code).toMatchObject({ defaultBranch: 'trunk', cloneUrl: expect.any(String) });

      await poll();
      const repo = `${name.repo}-renamed`;
      await repository.rename(repo);
      expect((await tracker.findTicket(ref)).item).toMatchObject({ repo, repoId: found.item.repoId });
      await tracker.post(found.item, 'by its old name');
      expect((await poll()).remarks).toMatchObject([{ number: issue.number, remark: { body: 'by its old name' } }]);
    });

    test('tells what is missing from what is refused, and both from an outage', async () => {
      const { context, repository, name, tracker, find } = await setUp();
      const place = await find(await repository.openIssue());
      expect(await find({ number: 999 }).catch(failureOf)).toMatchObject({ kind: 'permanent', status: 404 });
      const env = Object.fromEntries(Object.keys(context.env).map((variable) => [variable, 'expired']));
      const refused = connectPlatforms({ ...context, env }).tracker(name);
      expect(await refused.post(place, 'hello').catch(failureOf)).toMatchObject({ needsCredentials: true });

      const down = await serve(() => [503, { message: 'Down for maintenance' }]);
      const config = JSON.parse(JSON.stringify(context.config()), (key, value) => (key === 'baseUrl' ? down : value));
      const away = connectPlatforms({ ...context, config: () => config }).tracker(name);
      expect(await away.readComments(place).catch(failureOf)).toMatchObject({ kind: 'transient' });
      expect(await tracker.readComments(place)).toEqual([]);
    });

    test('gives a comment the same identity by webhook, by poll and in the thread', async () => {
      const { repository, tracker, find, listen, poll } = await setUp();
      const [issue, { event }] = [await repository.openIssue(), await listen()];
      await poll();
      const body = 'Zwölf € <b>& `more`';
      await issue.comment(body, { by: 'outsider' });
      const [{ nodeId, id, url, author, createdAt }] = await tracker.readComments(await find(issue));
      expect(author).toMatchObject({ login: 'outsider' });
      const same = { kind: 'issue-comment', nodeId, id, url };
      expect(await event('the comment', ({ type }) => type === 'comment')).toMatchObject({
        ...{ comment: same, body, actor: author, at: createdAt },
        item: await find(issue),
      });
      expect((await poll()).remarks).toMatchObject([{ number: issue.number, remark: { ...same, body, createdAt } }]);

      await nextSecond();
      await issue.editLastComment('second thoughts');
      const edited = { body: 'second thoughts', comment: same, actor: author };
      expect(await event('the edit', ({ type }) => type === 'comment-edit')).toMatchObject(edited);
      expect((await poll()).edits).toMatchObject([{ remark: { nodeId, body: 'second thoughts' } }]);
    });

    test('lists more comments than fit a page, oldest first, and none from before its first poll', async () => {
      const { repository, tracker, find, poll } = await setUp();
      const issue = await repository.openIssue();
      await issue.comment('old');
      await nextSecond();
      expect((await poll()).remarks).toEqual([]);
      const written = Array.from({ length: 105 }, (_, index) => `comment ${index}`);
      for (const body of written) await issue.comment(body);
      const polled = (await poll()).remarks.map(({ remark }) => remark).filter(({ body }) => body !== 'old');
      expect(bodies(polled.toSorted((a, b) => Number(a.id) - Number(b.id)))).toEqual(written);
      expect(bodies(await tracker.readComments(await find(issue)))).toEqual(['old', ...written]);
    });

    test('says who labelled, renamed and closed a ticket, and that one was deleted', async () => {
      const { repository, name, tracker, find, listen, poll } = await setUp();
      const [issue, other] = [await repository.openIssue({ title: 'Before' }), await repository.openIssue()];
      const { heard, event } = await listen();
      await poll();
      await issue.label('bug');
      const listed = await (await tracker.poll(name, undefined)).listOpen('bug');
      expect(listed.map(({ item }) => item.number)).toContain(issue.number);
      await issue.edit({ title: 'After' });
      await issue.close();
      const actor = { login: 'maintainer' };
      const changes = [
        { type: 'label', label: 'bug', present: true, actor },
        { type: 'title', from: 'Before', actor },
        { type: 'state', change: 'closed', actor },
      ];
      expect(await tracker.readChanges(await find(issue))).toMatchObject(changes);
      expect((await poll()).changes.map(({ change }) => change)).toMatchObject(changes);
      expect(await event('the close', ({ change }) => change === 'closed')).toMatchObject({ actor });
      await event('the title', ({ parts }) => parts?.includes('title'));
      await until('the label', () =>
        heard.some(({ outcome, event }) => outcome === 'labels' || event?.label === 'bug'),
      );

      await other.delete();
      expect(await (await tracker.poll(name, undefined)).readTicket(other.number)).toBeTypeOf('string');
    });

    test('posts, edits, reacts and labels, and a repeat of the last two changes nothing', async () => {
      const { repository, tracker, find } = await setUp();
      const issue = await repository.openIssue();
      const place = await find(issue);
      const posted = await tracker.post(place, 'hello\n<!-- hidden -->');
      expect(await tracker.readComments(place)).toEqual([{ ...posted, body: 'hello\n<!-- hidden -->' }]);
      await issue.label('bug');
      for (const add of ['phase: one', 'phase: two', 'phase: two']) {
        await tracker.changeLabels({ place, add, remove: add === 'phase: two' ? ['Phase: One', 'absent'] : [] });
        await tracker.react(place, posted, 'eyes');
        await tracker.react(place, undefined, 'hooray');
      }
      expect((await tracker.findTicket(place)).ticket.labels.toSorted()).toEqual(['bug', 'phase: two']);
      expect((await issue.allReactions()).toSorted()).toEqual(['eyes', 'hooray']);
      if (!tracker.edit) return;
      await tracker.edit(place, posted.id, 'changed');
      expect(bodies(await tracker.readComments(place))).toEqual(['changed']);
      expect(await tracker.edit(place, '999999', 'gone').catch(failureOf)).toMatchObject({ status: 404 });
    });

    test('knows its own account, and who may write', async () => {
      const { repository, name, tracker, find } = await setUp();
      const issue = await repository.openIssue();
      for (const by of ['maintainer', 'outsider']) await issue.comment('hello', { by });
      await tracker.post(await find(issue), 'ours');
      const [maintainer, outsider, us] = (await tracker.readComments(await find(issue))).map(({ author }) => author);
      expect(await tracker.people.readOwnAccount()).toEqual({ id: us.id, login: us.login });
      const { ids } = await tracker.people.readMembers(name, 'role:write');
      expect([ids.includes(maintainer.id), ids.includes(outsider.id)]).toEqual([true, false]);
      await expect(tracker.people.readMembers(name, `team:${name.owner}/absent`)).rejects.toThrow();
    });

    test('downloads an attachment, and nothing from another server', async ({ skip }) => {
      const { repository, tracker, find } = await setUp();
      skip(!tracker.download);
      const issue = await repository.openIssue();
      await issue.attach('notes.txt', 'the content');
      const place = await find(issue);
      const [comment] = await tracker.readComments(place);
      expect(comment.attachments).toMatchObject([{ name: 'notes.txt' }]);
      const download = (url: string) =>
        tracker.download({ name: 'notes.txt', url }, { place, comment }, AbortSignal.timeout(30_000));
      const { url } = comment.attachments[0];
      expect(await (await download(url)).text()).toBe('the content');
      const asked = [];
      const elsewhere = await serve((request) => [200, asked.push(request.url)]);
      await expect(download(elsewhere + new URL(url).pathname)).rejects.toThrow();
      expect(asked).toEqual([]);
    });
  });

  describe('a CodeHost', () => {
    test('reads a file of the default branch, and says when there is none', async () => {
      const { repository, codeHost, find } = await setUp();
      const { code } = await find(await repository.openIssue());
      expect(Buffer.from(await codeHost.readFile(code, 'README.md')).toString()).toMatch(/^# Shop/);
      expect(await codeHost.readFile(code, 'docs/absent.md')).toBe('absent');
    });

    test("knows a pull request's head, a fork, a conflict and a merge", async ({ skip }) => {
      const { repository, tracker, codeHost, find, listen } = await setUp();
      skip(!codeHost.pulls);
      const [theirs, own] = [await repository.openPull({ fromFork: true }), await repository.openPull()];
      const [item, { event }] = [await find(own), await listen()];
      expect(item).toMatchObject({ kind: 'pull', head: { branch: 'work', fromFork: false } });
      expect((await find(theirs)).head).toEqual({ branch: 'work', fromFork: true });
      const seen = { sha: expect.stringMatching(/^[\da-f]{40}$/), base: 'trunk' };
      expect(await codeHost.pulls.read(item)).toMatchObject({ ...seen, merge: 'clean' });
      expect(await codeHost.pulls.listOpen(item.code)).toMatchObject([seen, seen]);

      await theirs.makeConflict();
      await until('the conflict', async () => (await codeHost.pulls.read(await find(theirs))).merge === 'conflict');
      await own.merge();
      await event('the merge', ({ change }) => change === 'merged');
      expect((await tracker.readChanges(item)).map(({ change }) => change)).toContain('merged');
      expect(await codeHost.pulls.listOpen(item.code)).toMatchObject([{ item: { number: theirs.number } }]);
    });

    test('gives a review with its inline comments, its commit, replies and dismissal', async ({ skip }) => {
      const { repository, codeHost, find, listen, poll } = await setUp();
      const { pulls } = codeHost;
      skip(!pulls);
      const [pull, { event }] = [await repository.openPull(), await listen()];
      const item = await find(pull);
      await poll();
      await nextSecond();
      const written = await pull.review('CHANGES_REQUESTED', 'nearly', [inline(1, 'round'), inline(3, 'name')]);
      const [review] = await pulls.listReviews(item);
      const { sha } = await pulls.read(item);
      const author = { login: 'maintainer' };
      expect(review).toMatchObject({ kind: 'review', author, reviewState: 'changes_requested', commit: sha });
      const { reviewId } = review;
      const parts = [inline(1, 'round'), inline(3, 'name')].map((each) => ({
        ...each,
        reviewId,
        kind: 'review-comment',
      }));
      expect(await pulls.readReview(item, reviewId, false)).toMatchObject([review, ...parts]);
      expect(await pulls.readReview(item, reviewId, true)).toMatchObject(parts);
      expect((await poll()).pulls.changed).toMatchObject([{ item: { number: pull.number } }]);
      const hooked = await event('the review', ({ comment }) => comment?.kind === 'review');
      expect(hooked.isVague ? await pulls.identify(hooked) : [hooked.comment]).toMatchObject([
        { nodeId: review.nodeId },
      ]);

      await pull.replyTo(written, 'and up');
      const reply = (await pulls.listInlineComments(item)).find(({ body }) => body === 'and up');
      expect(reply).toMatchObject({ path: 'work.txt', line: 1, repliesTo: [{ body: 'round', author }] });
      expect(reply.reviewId).not.toBe(reviewId);
      await pull.dismiss(written);
      expect((await pulls.listReviews(item))[0]).toMatchObject({ nodeId: review.nodeId, reviewState: 'dismissed' });
    });

    test("gives each check's latest word, a new id for a new failure, and never our own status", async ({ skip }) => {
      const { repository, codeHost, find, listen } = await setUp();
      skip(!codeHost.pulls);
      const [pull, { heard }] = [await repository.openPull(), await listen()];
      const seen = await codeHost.pulls.read(await find(pull));
      const checks = () => codeHost.pulls.readChecks(seen);
      expect(await checks()).toEqual([]);
      await pull.status('build', 'failure');
      const [first] = await checks();
      await until('a reason to look', () => heard.some(({ request }) => request?.pull.sha === seen.sha));
      await pull.status('build', 'pending');
      expect(await checks()).toMatchObject([{ name: 'build', result: 'pending' }]);
      await pull.status('build', 'failure');
      expect(await checks()).toMatchObject([{ result: 'failed', id: expect.not.stringMatching(`^${first.id}$`) }]);
      await pull.status('build', 'success');
      for (const state of codeHost.setStatus ? (['pending', 'failure', 'success'] as const) : []) {
        await codeHost.setStatus(seen.item, seen.sha, { state, description: 'Waits for approval', url: pull.url });
        expect(await pull.states()).toEqual({ build: 'success', [GATE_CONTEXT]: state });
        expect(await checks()).toMatchObject([{ name: 'build', result: 'passed' }]);
      }
    });

    test('opens one pull request for a branch, updates it, and replies in a thread', async ({ skip }) => {
      const { repository, codeHost, find } = await setUp();
      const { authoring, pulls } = codeHost;
      skip(!authoring);
      const { code } = await find(await repository.openIssue());
      const branch = 'the-loop/issue-1';
      await repository.pushBranch(branch);
      expect(await authoring.listOfBranch(code, branch)).toEqual([]);
      const proposal = { title: 'Fix tax', body: 'Closes #1', isDraft: true, branch, base: 'trunk' };
      const opened = await authoring.open(code, proposal);
      expect(opened).toMatchObject({ item: { kind: 'pull', head: { branch, fromFork: false } }, base: 'trunk' });
      expect(opened.merge).not.toBe('conflict');
      expect(await authoring.open(code, proposal).catch(failureOf)).toMatchObject({ kind: 'permanent' });
      const pull = await repository.pull(opened.item.number);
      await authoring.update(opened, { title: 'Fix the tax', body: 'Still closes #1' });
      expect(await pull.isDraft()).toBe(true);
      await authoring.update(await pulls.read(opened.item), { title: 'Fix the tax', body: 'Done', isDraft: false });
      expect(await pull.isDraft()).toBe(false);
      await pull.close();
      expect(await authoring.listOfBranch(code, branch)).toMatchObject([
        { item: { title: 'Fix the tax' }, ticket: { body: 'Done', open: false } },
      ]);

      const reviewed = await repository.openPull();
      const item = await find(reviewed);
      await reviewed.review('COMMENTED', 'a question', [inline(2, 'why?')]);
      const [asked] = await pulls.listInlineComments(item);
      const { nodeId } = await authoring.reply(item, asked.id, 'because');
      const answer = { nodeId, ...inline(2, 'because'), repliesTo: [{ body: 'why?' }] };
      expect(await pulls.listInlineComments(item)).toMatchObject([asked, answer]);
      expect(await authoring.reply(item, '999999', 'to nobody')).toBeUndefined();
    });
  });
}
