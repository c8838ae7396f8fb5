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
  const pull = github.createRepo('acme/shop').openPull({ labels: ['bug'] });
  await pull.comment('hello');
  await pull.review('APPROVED', '', [{ path: 'tax.ts', line: 1, body: 'here' }]);
  await pull.check('unit', 'failure');
  const values = {
    owner: 'acme',
    repo: 'shop',
    issue_number: 1,
    pull_number: 1,
    ref: pull.pull.sha,
    review_id: pull.pull.reviews[0].id,
  };
  const routes = [
    ...['', '/issues', '/issues/events', '/issues/comments', '/pulls', '/pulls/comments', '/commits/{ref}/check-runs'],
    ...['', '/comments'].map((rest) => `/issues/{issue_number}${rest}`),
    ...['', '/reviews', '/reviews/{review_id}', '/reviews/{review_id}/comments'].map(
      (rest) => `/pulls/{pull_number}${rest}`,
    ),
  ].map((route) => `/repos/{owner}/{repo}${route}`);
  for (const route of routes) {
    const url = github.url + route.replace(/\{(\w+)\}/g, (_match, name) => values[name]);
    const reply = await (await fetch(url, { headers: { authorization: `token ${github.token}` } })).json();
    const { schema } = paths[route].get.responses[200].content['application/json'];
    const validate = ajv.compile(JSON.parse(JSON.stringify(schema).replaceAll('"#/components', '"github#/components')));
    expect(reply, route).not.toEqual([]);
    expect.soft(validate(reply) || validate.errors, route).toBe(true);
  }
});
