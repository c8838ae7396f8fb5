import { z } from 'zod';
import type { Members } from '../../domain/roster.ts';
import type { RepositoryName } from '../../domain/work-item.ts';
import { ifAllowed, PlatformError, statusOf } from '../errors.ts';
import { idSchema, loginSchema } from '../objects.ts';
import { type People, teamIn } from '../people.ts';
import type { GiteaApi } from './api.ts';
import { pathOf } from './objects.ts';

type Name = Pick<RepositoryName, 'owner' | 'repo'>;

const accountSchema = z.object({ id: idSchema, login: loginSchema });
const teamSchema = z.object({
  id: idSchema,
  name: z.string(),
  permission: z.string(),
  units_map: z.record(z.string(), z.string()).nullish(),
});
type Team = z.infer<typeof teamSchema>;

const mayWrite = (access: string | undefined): boolean => ['write', 'admin', 'owner'].includes(access ?? '');

export function giteaPeople(api: GiteaApi): People {
  return {
    readOwnAccount: () => api.get('/user', accountSchema),
    readMembers(repository, group) {
      const team = teamIn(group);
      return team ? readTeam(api, team) : readWriters(api, repository);
    },
  };
}

async function readTeam(api: GiteaApi, { org, name }: { org: string; name: string }): Promise<Members> {
  const teams = await ifAllowed(api.all(`/orgs/${org}/teams`, teamSchema));
  const team = teams?.find((each) => each.name.toLowerCase() === name);
  const ids = team && (await membersOf(api, team));
  if (ids) return { ids };
  const error =
    teams && !team
      ? `${org} has no team named ${name}`
      : `Gitea shows a team only to its members and to owners (check the name, put the token's account in ${org}/${name}, and give the token read:organization)`;
  throw new PlatformError({ kind: 'permanent', error });
}

/** Undefined when we may not see them. */
async function membersOf(api: GiteaApi, { id }: Team): Promise<string[] | undefined> {
  return (await ifAllowed(api.all(`/teams/${id}/members`, accountSchema)))?.map((member) => member.id);
}

/** Assignees are those who may write, but also the members of any team that may read pull requests or edit issues. */
async function readWriters(api: GiteaApi, repository: Name): Promise<Members> {
  const path = pathOf(repository);
  const assignees = await api.list(`${path}/assignees`, accountSchema);
  const teams = await api.list(`${path}/teams`, teamSchema).catch((thrown: unknown) => {
    // A person's repository has no teams.
    if (statusOf(thrown) === 405) return [];
    throw thrown;
  });
  const pushes = ({ permission, units_map }: Team): boolean =>
    ['admin', 'owner'].includes(permission) || mayWrite(units_map?.['repo.code']);
  const readers = await Promise.all(teams.filter((team) => !pushes(team)).map((team) => membersOf(api, team)));
  if (readers.length === 0) return { ids: assignees.map(({ id }) => id) };

  const writers = await Promise.all(teams.filter(pushes).map((team) => membersOf(api, team)));
  const suspects = readers.includes(undefined) ? await readOrganisation(api, repository.owner) : readers.flat();
  let isComplete = !writers.includes(undefined);
  let mayAsk = true;
  const [ids, others]: [string[], string[]] = [[], []];
  for (const { id, login } of assignees) {
    let isWriter = suspects?.includes(id) === false || writers.some((members) => members?.includes(id));
    if (!isWriter && mayAsk) {
      // This needs an administrator of the repository, and leaves out what a team grants by unit.
      const own = await ifAllowed(
        api.get(`${path}/collaborators/${login}/permission`, z.object({ permission: z.string() })),
      );
      mayAsk = own !== undefined;
      isWriter = mayWrite(own?.permission);
    }
    (isWriter ? ids : others).push(id);
  }
  isComplete &&= mayAsk;
  const why = `a team may only read ${repository.owner}/${repository.repo}, and Gitea tells only an owner of ${repository.owner} who may write: make the token's account one, or name a team in place of role:write`;
  return { ids, unsure: isComplete || others.length === 0 ? undefined : { ids: others, why } };
}

/** Undefined unless we are one of them: anyone else is shown only the public members. */
async function readOrganisation(api: GiteaApi, org: string): Promise<string[] | undefined> {
  if (!(await ifAllowed(api.fetch('GET', `/orgs/${org}/teams?limit=1`)))) return undefined;
  return (await api.all(`/orgs/${org}/members`, accountSchema)).map(({ id }) => id);
}
