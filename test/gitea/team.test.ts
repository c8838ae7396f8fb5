import { expect, test } from 'vitest';
import { configSchema } from '../../libs/config/schema.ts';
import { giteaApi } from '../../libs/platform/gitea/api.ts';
import { giteaPeople } from '../../libs/platform/gitea/people.ts';
import { LABEL } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { useGitea, withGitea } from './scene.ts';

withGitea('a team on Gitea', () => {
  const setUp = useGitea();

  async function createTeam(gitea, repository: string, name: string, code: string, members: string[]) {
    const body = {
      name,
      permission: 'read',
      units_map: { 'repo.code': code, 'repo.issues': code, 'repo.pulls': code },
    };
    const { id } = await gitea.api('POST', `/orgs/${repository.split('/')[0]}/teams`, { body });
    await gitea.api('PUT', `/teams/${id}/repos/${repository}`);
    const change = (method: string) => (login: string) => gitea.api(method, `/teams/${id}/members/${login}`);
    for (const login of members) await change('PUT')(login);
    return { add: change('PUT'), remove: change('DELETE') };
  }

  const told = (issue, text: string) =>
    until(`the notice "${text}"`, async () => (await issue.comments()).some(({ body }) => body.includes(text)));

  test("a member's start waits until the team can be read, and others are refused", async () => {
    const routing = { authorizedUsers: ['gitea:team:acme/Devs'], membershipCacheSeconds: 0, waitNoticeSeconds: 0.2 };
    const { gitea, repo, stack } = await setUp({ routing });
    for (const login of ['carol', 'visitor']) await gitea.createUser(login);
    await gitea.api('PUT', `/repos/${repo.fullName}/collaborators/visitor`, { body: { permission: 'read' } });
    const devs = await createTeam(gitea, repo.fullName, 'Devs', 'write', ['carol']);
    await stack.start();
    const issue = await repo.openIssue({ labels: [LABEL] });
    await issue.comment('the-loop start', { by: 'carol' });
    await issue.comment('and mind the tax', { by: 'carol' });
    await told(issue, 'Nothing is lost');
    expect((await stack.cli(['doctor'])).stdout).toMatch(
      /failed +people gitea:.*put the token's account in acme\/devs/,
    );
    expect(stack.agents.starts()).toEqual([]);

    await devs.add(gitea.bot);
    await stack.received(issue.ref, 'mind the tax');
    await devs.remove('carol');
    await gitea.api('PUT', `/repos/${repo.fullName}/collaborators/carol`, { body: { permission: 'read' } });
    for (const by of ['carol', 'visitor', 'outsider', 'outsider', 'maintainer'])
      await issue.comment('the-loop stop', { by });
    await told(issue, '`maintainer` is not among');
    const named = (await issue.comments()).flatMap(({ body }) => /`(\w+)` is not among/.exec(body)?.[1] ?? []);
    expect([named, (await stack.session(issue.ref)).status]).toEqual([['outsider', 'maintainer'], 'active']);
  });

  test.each(['webhook', 'poll'])('by %s, whoever may write starts a session by mention or assignment', async (way) => {
    const routing = { authorizedUsers: ['gitea:role:write'], triggers: { mention: true, assignment: true } };
    const { gitea, repo, stack } = await setUp({ routing, webhook: way === 'webhook', polling: way === 'poll' });
    const reader = `reader-${way}`;
    await gitea.createUser(reader);
    await gitea.api('PUT', `/repos/${repo.fullName}/collaborators/${reader}`, { body: { permission: 'read' } });
    await stack.start();
    const [refused, mentioned, assigned] = [await repo.openIssue(), await repo.openIssue(), await repo.openIssue()];
    await until('an event', async () => {
      await refused.comment(`@${gitea.bot} do it for me`, { by: reader });
      return stack.events('routing.dropped', { work_item: refused.ref, reason: 'unauthorized-actor' })[0];
    });
    const [issues, body] = [`/repos/${repo.fullName}/issues`, { assignees: [gitea.bot] }];
    await mentioned.comment(`@${gitea.bot} please mend the totals`, { by: 'outsider' });
    await gitea.api('PATCH', `${issues}/${assigned.number}`, { by: 'maintainer', body });
    const { number } = await gitea.api('POST', issues, {
      by: 'maintainer',
      body: { ...body, title: 'Assigned from birth' },
    });
    await stack.received(mentioned.ref, 'please mend the totals');
    await stack.logged('dispatch.succeeded', { work_item: assigned.ref });
    await stack.received(`gitea:${repo.fullName}#${number}`, 'Assigned from birth');
    expect(await stack.session(refused.ref)).toBeUndefined();
  });

  test('a member of a team that may only read is never taken for a writer, though Gitea lists them as assignable', async () => {
    const { gitea } = await setUp();
    const { fullName } = await gitea.createRepo('guild/site');
    const [writer, reader] = [
      String((await gitea.createUser('writer')).id),
      String((await gitea.createUser('reader')).id),
    ];
    const maintainer = String((await gitea.api('GET', '/users/maintainer')).id);
    await createTeam(gitea, fullName, 'writers', 'write', ['writer']);
    const readers = await createTeam(gitea, fullName, 'readers', 'read', ['reader']);
    const config = configSchema.parse({ integrations: { gitea: { baseUrl: gitea.url } } });
    const people = giteaPeople(giteaApi(config, { GITEA_TOKEN: gitea.token }));
    async function standing(repository = { owner: 'guild', repo: 'site' }) {
      const { ids, unsure } = await people.readMembers(repository, 'role:write');
      return [maintainer, writer, reader].map((id) =>
        ids.includes(id) ? 'yes' : unsure?.ids.includes(id) ? 'unsure' : 'no',
      );
    }
    expect(await standing()).toEqual(['unsure', 'unsure', 'unsure']);
    await readers.add(gitea.bot);
    expect(await standing()).toEqual(['yes', 'yes', 'unsure']);
    const owners = (await gitea.api('GET', '/orgs/guild/teams')).find(({ name }) => name === 'Owners');
    await gitea.api('PUT', `/teams/${owners.id}/members/${gitea.bot}`);
    expect(await standing()).toEqual(['yes', 'yes', 'no']);

    await gitea.api('POST', '/user/repos', { by: 'writer', body: { name: 'own' } });
    expect(await standing({ owner: 'writer', repo: 'own' })).toEqual(['no', 'yes', 'no']);
  });
});
