import { z } from 'zod';
import { failureOf, PlatformError } from '../errors.ts';
import { readReply } from '../http.ts';
import { idSchema, loginSchema } from '../objects.ts';
import { type People, teamIn } from '../people.ts';
import { type GitHubClient, REVALIDATED } from './client.ts';
import { github } from './platform.ts';

const accountSchema = z.object({ id: idSchema, login: loginSchema });
const collaboratorSchema = z.object({ id: idSchema, permissions: z.object({ push: z.boolean() }).nullish() });

/** Whole listings: asked about one person, GitHub answers 404 both for a stranger and for a team that we may not see. */
export function githubPeople(client: Pick<GitHubClient, 'appSlug' | 'octokit' | 'allAt'>): People {
  return {
    async readOwnAccount() {
      const login = await client.appSlug();
      return login
        ? { login }
        : readReply(github.title, accountSchema, (await client.octokit.request('GET /user', REVALIDATED)).data);
    },
    async readMembers(repository, group) {
      const team = teamIn(group);
      try {
        const members = team
          ? await client.allAt(`/orgs/${team.org}/teams/${team.name}/members`, accountSchema, REVALIDATED)
          : (
              await client.allAt(
                `/repos/${repository.owner}/${repository.repo}/collaborators`,
                collaboratorSchema,
                REVALIDATED,
              )
            ).filter(({ permissions }) => permissions?.push);
        return { ids: members.map(({ id }) => id) };
      } catch (thrown) {
        const failure = failureOf(thrown);
        if (failure.kind !== 'permanent' || failure.needsCredentials) throw thrown;
        const advice = team
          ? "check the team's slug, and give the token `read:org`, or the token or App read access to the organization's Members"
          : "give the token's account write access to the repository, and a classic token `read:org`";
        throw new PlatformError({ ...failure, error: `${failure.error} (${advice})` });
      }
    },
  };
}
