import { schema as published } from '@octokit/graphql-schema';
import { buildClientSchema, graphql } from 'graphql';
import { expect, test } from 'vitest';
import { handledEvents } from '../../libs/config/sections/webhooks.ts';
import { githubWebhook } from '../../libs/platform/github/webhook.ts';
import { serve, useContexts } from '../github/context.ts';
import { examplesOf } from '../ingest/examples.ts';

const newContext = useContexts();

test("our queries, and the stand-in's answers to them, fit GitHub's GraphQL schema", async () => {
  const schema = buildClientSchema(published.json);
  const typeResolver = (value, _context, _info, { name }) =>
    ({ IssueOrPullRequest: 'PullRequest', Node: 'IssueComment', Actor: value.databaseId ? 'User' : 'Bot' })[name];
  let asked = 0;
  const baseUrl = await serve(async ({ headers: { authorization } }, body) => {
    const headers = { authorization, 'content-type': 'application/json' };
    const { data } = await (await fetch(`${github.url}/graphql`, { method: 'POST', headers, body })).json();
    const { query: source, variables: variableValues } = JSON.parse(body);
    const executed = await graphql({ schema, source, variableValues, rootValue: data, typeResolver });
    expect.soft(JSON.parse(JSON.stringify(executed))).toEqual({ data });
    asked++;
    return [200, executed];
  });
  const { context, github, place: template } = await newContext({ github: { api: { baseUrl } } });
  const opened = Date.now() - 60_000;
  const pull = github.createRepo('acme/site').openPull({ closes: ['acme/shop#1'], body: 'As approved.', at: opened });
  await pull.edit({ body: 'Swapped.' }, { by: 'outsider' });
  const { comment } = await pull.comment('hello');
  await pull.editComment(comment, 'goodbye', { by: 'tidy[bot]' });

  const place = { ...template, repo: 'site' };
  const tracker = context.platforms.tracker(place);
  expect(await context.platforms.codeHost(place).pulls.readClosingIssues(place)).toMatchObject([{ repo: 'shop' }]);
  expect(await tracker.readDescription(place, opened + 30_000)).toEqual({ outcome: 'earlier', text: 'As approved.' });
  expect(await tracker.readLastEdit(place, undefined)).toMatchObject({ editor: { login: 'outsider' } });
  expect(await tracker.readLastEdit(place, comment)).toEqual({ at: expect.any(Number), editor: undefined });
  expect(asked).toBe(4);
});

/** Without the fields that none of the examples has. */
function narrowed(value, examples) {
  const known = examples.filter((each) => each !== null && typeof each === 'object');
  if (value === null || typeof value !== 'object') return value;
  if (Array.isArray(value)) return value.map((each) => narrowed(each, known.flat()));
  return Object.fromEntries(
    Object.entries(value).flatMap(([name, inner]) => {
      const shown = known.filter((each) => name in each).map((each) => each[name]);
      return shown.length > 0 ? [[name, narrowed(inner, shown)]] : [];
    }),
  );
}

test("we take nothing from the stand-in's webhooks that GitHub's published ones lack", async () => {
  const { github } = await newContext();
  const sent = [];
  const hook = await serve(({ headers }, body) => [
    sent.push([headers['x-github-event'], JSON.parse(body)]) && 200,
    {},
  ]);
  github.sendWebhooksTo(hook, 'secret');
  const repo = github.createRepo('acme/site');
  const [issue, pull] = [repo.openIssue(), repo.openPull()];
  const { comment } = await issue.comment('hello');
  await issue.editComment(comment, 'goodbye');
  await issue.label('bug');
  await issue.close();
  await pull.announce();
  await pull.review('APPROVED', '', [{ path: 'tax.ts', line: 2, startLine: 1, body: 'here' }]);
  await pull.push();
  await pull.check('unit', 'failure');
  await pull.check('scan', 'failure', { app: 'scanner' });
  await pull.status('deploy', 'failure');
  await pull.merge();

  expect(new Set(sent.map(([event]) => event))).toEqual(new Set(handledEvents));
  for (const [event, payload] of sent) {
    const origin = { source: 'gh-webhook', deliveryId: 'guid', event, action: payload.action };
    const translation = githubWebhook.translate(payload, origin, 1000);
    expect(translation.outcome, event).not.toBe('ignored');
    expect(githubWebhook.translate(narrowed(payload, examplesOf(event)), origin, 1000), event).toEqual(translation);
  }
});
