import { existsSync, mkdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { Ajv } from 'ajv';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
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

test("the stand-in's replies match GitHub's OpenAPI description", async () => {
  const { paths, components } = await description();
  const ajv = new Ajv({ strict: false, validateFormats: false, validateSchema: false, code: { optimize: false } });
  ajv.addSchema({ components: { schemas: components.schemas } }, 'github');
  const github = await startGitHub();
  onTestFinished(() => github.close());
  const repo = github.createRepo('acme/shop');
  const pull = repo.openPull({ labels: ['bug'] });
  await pull.comment('hello');
  await pull.review('APPROVED', '', [{ path: 'tax.ts', line: 1, body: 'here' }]);
  await pull.check('unit', 'failure');
  await pull.status('deploy', 'failure');
  const values = {
    owner: 'acme',
    repo: 'shop',
    issue_number: 1,
    pull_number: 1,
    ref: pull.pull.sha,
    comment_id: pull.comments[0].id,
    review_id: pull.pull.reviews[0].id,
  };
  const routes = [
    ...['', '/issues', '/issues/events', '/issues/comments', '/pulls', '/pulls/comments', '/commits/{ref}/check-runs'],
    '/commits/{ref}/status',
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
