import { existsSync, mkdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { Ajv } from 'ajv';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { failureOf } from '../../libs/platform/errors.ts';
import { serve, useContexts } from '../github/context.ts';
import { startGitHub } from '../support/github/stand-in.ts';

const FOLDER = '.cache/openapi-24.0.0';
const MEMBER = 'package/generated/api.github.com.json';

/** The package is 398 MB installed, so only one file of it is kept. */
async function description() {
  const file = `${FOLDER}/description.json`;
  if (!existsSync(file)) {
    mkdirSync(FOLDER, { recursive: true });
    const { stdout: tarball } = await execa('npm', ['pack', '--silent', '@octokit/openapi@24.0.0'], { cwd: FOLDER });
    await execa('tar', ['xzf', tarball, MEMBER], { cwd: FOLDER });
    renameSync(`${FOLDER}/${MEMBER}`, file);
    rmSync(`${FOLDER}/${tarball}`);
  }
  // Ajv refuses `nullable` without a type, and does not apply it to an enum.
  return JSON.parse(readFileSync(file, 'utf8'), (_key, value) => {
    if (value?.nullable !== true || (value.type && !value.enum)) return value;
    const { nullable: _nullable, ...rest } = value;
    return { anyOf: [rest, { type: 'null' }] };
  });
}

const { paths, components } = await description();
const newContext = useContexts();

test("the stand-in's replies match GitHub's OpenAPI description", async () => {
  const ajv = new Ajv({ strict: false, validateFormats: false, validateSchema: false, code: { optimize: false } });
  ajv.addSchema({ components: { schemas: components.schemas } }, 'github');
  const github = await startGitHub();
  onTestFinished(() => github.close());
  const repo = github.createRepo('acme/shop');
  const pull = repo.openPull({ labels: ['bug'] });
  await pull.comment('hello');
  await pull.assign('maintainer');
  github.teams.set('acme/devs', ['carol']);
  await pull.review('APPROVED', '', [{ path: 'tax.ts', line: 1, body: 'here' }]);
  const at = '2026-01-01T00:00:00Z';
  const suite = await pull.check('unit', 'failure', {
    steps: [{ name: 'Test', conclusion: 'failure', from: at, to: at }],
  });
  await pull.status('deploy', 'failure');
  const values = {
    owner: 'acme',
    repo: 'shop',
    issue_number: 1,
    pull_number: 1,
    ref: pull.pull.sha,
    run_id: suite.runId,
    job_id: suite.checks[0].id,
    branch: 'trunk',
    comment_id: pull.comments[0].id,
    review_id: pull.pull.reviews[0].id,
  };
  const routes = [
    ...['', '/issues', '/issues/events', '/issues/comments', '/pulls', '/pulls/comments', '/commits/{ref}/check-runs'],
    ...['/commits/{ref}/status', '/commits/{ref}/check-suites', '/rules/branches/{branch}'],
    ...['/actions/runs', '/actions/runs/{run_id}/jobs', '/actions/jobs/{job_id}'],
    ...['', '/comments', '/events'].map((rest) => `/issues/{issue_number}${rest}`),
    ...['', '/comments', '/reviews', '/reviews/{review_id}', '/reviews/{review_id}/comments'].map(
      (rest) => `/pulls/{pull_number}${rest}`,
    ),
  ].map((route) => `/repos/{owner}/{repo}${route}`);
  async function check(route: string, body?: object, own = {}) {
    const method = body ? 'post' : 'get';
    const url = github.url + route.replace(/\{(\w+)\}/g, (_match, name) => own[name] ?? values[name]);
    const headers = { authorization: `token ${github.token}`, 'content-type': 'application/json' };
    const response = await fetch(url, { method, headers, body: JSON.stringify(body) });
    const reply = await response.json();
    const { schema } = paths[route][method].responses[response.status].content['application/json'];
    const validate = ajv.compile(JSON.parse(JSON.stringify(schema).replaceAll('"#/components', '"github#/components')));
    expect(reply, route).not.toEqual([]);
    expect.soft(validate(reply) || validate.errors, route).toBe(true);
    return response.status;
  }
  for (const route of routes) expect(await check(route), route).toBe(200);

  expect(await check('/repos/{owner}/{repo}/collaborators')).toBe(200);
  expect(await check('/orgs/{org}/teams/{team_slug}/members', undefined, { org: 'acme', team_slug: 'devs' })).toBe(200);
  const root = '/repos/{owner}/{repo}';
  const eyes = { content: 'eyes' };
  const statuses = [
    await check(`${root}/issues/{issue_number}/comments`, { body: 'posted' }),
    await check(`${root}/issues/{issue_number}/reactions`, eyes),
    await check(`${root}/issues/comments/{comment_id}/reactions`, eyes),
    await check(`${root}/issues/comments/{comment_id}/reactions`, eyes),
    await check(`${root}/pulls/comments/{comment_id}/reactions`, eyes, {
      comment_id: repo.addReviewComment(1, 'here').id,
    }),
  ];
  expect(statuses).toEqual([201, 201, 201, 200, 201]);
});

/** The reply with `null` for each value that may be that, or with no field that may be left out. */
function sparsest(value, schema, way: 'null' | 'absent', spared: string) {
  if (schema?.$ref) return sparsest(value, components.schemas[schema.$ref.split('/').at(-1)], way, spared);
  if (!schema || value === null || typeof value !== 'object') return value;
  if (Array.isArray(value))
    return value.map((each) => sparsest(each, schema.items ?? schema.anyOf?.[0].items, way, spared));
  const { properties, required = [] } = schema;
  if (!properties)
    return sparsest(
      value,
      (schema.anyOf ?? schema.oneOf)?.find((each) => each.type !== 'string'),
      way,
      spared,
    );
  const isNullable = (field) =>
    field?.nullable || field?.$ref?.includes('/nullable-') || field?.anyOf?.some(({ type }) => type === 'null');
  return Object.fromEntries(
    Object.entries(value).flatMap(([name, inner]) => {
      if (name !== spared && way === 'absent' && !required.includes(name)) return [];
      const isNull = name !== spared && way === 'null' && isNullable(properties[name]);
      return [[name, isNull ? null : sparsest(inner, properties[name], way, spared)]];
    }),
  );
}

test.each(['null', 'absent'] as const)('we read every reply in which all that may be %s is', async (way) => {
  const routes = Object.keys(paths)
    .filter((route) => route.startsWith('/repos/') && paths[route].get)
    .sort((a, b) => a.split('{').length - b.split('{').length);
  const baseUrl = await serve(async ({ url, headers }) => {
    const answer = await fetch(github.url + url, { headers: { authorization: headers.authorization } });
    const route = routes.find((each) => RegExp(`^${each.replace(/\{[^}]+\}/g, '[^/?]+')}(\\?|$)`).test(url));
    const { schema } = paths[route].get.responses[200].content['application/json'];
    // An event with no issue is passed over, and its label would go untested.
    return [answer.status, sparsest(await answer.json(), schema, way, 'issue')];
  });
  const { context, github, place: template, events } = await newContext({ github: { api: { baseUrl } } });
  const pull = github.createRepo('acme/site').openPull({ labels: ['bug'] });
  await pull.comment('hello');
  await pull.review('APPROVED', 'fine', [{ path: 'tax.ts', line: 2, startLine: 1, body: 'here' }]);
  await pull.check('unit', 'failure');
  await pull.status('deploy', 'failure');

  const place = { ...template, repo: 'site' };
  const [tracker, { pulls }] = [context.platforms.tracker(place), context.platforms.codeHost(place)];
  const news = await (await tracker.poll(place, undefined)).readNews(0);
  expect([news.gaps, news.remarks.map(({ remark }) => remark.kind)]).toEqual([[], ['issue-comment', 'review-comment']]);
  const readings = [
    ...['readComments', 'readChanges'].map((name) => tracker[name](place)),
    ...['listOpen', 'listReviews', 'listInlineComments'].map((name) => pulls[name](place)),
    pulls.readChecks(await tracker.findTicket(place)),
  ];
  for (const reading of readings) expect(await reading.catch(failureOf)).toBeInstanceOf(Array);
  expect(await events('poll.item_error')).toEqual([]);
});
