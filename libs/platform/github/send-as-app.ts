import { z } from 'zod';
import type { App, RepositoryName } from './app.ts';
import { statusOf } from './classify-failure.ts';

type Send<Response> = (token: string) => Promise<Response>;
type Sender = <Response>(request: { path: string; variables: unknown }, send: Send<Response>) => Promise<Response>;

const variablesSchema = z.object({ owner: z.string(), repo: z.string().optional(), name: z.string().optional() });

/** Sends each request with the token of the installation that can see its repository. */
export function appSender(app: App): Sender {
  // GitHub's links to further pages name a repository by its id alone.
  const byRepositoryId = new Map<string, number>();

  async function sendAs<Response>(installation: number, send: Send<Response>): Promise<Response> {
    const token = app.token(installation);
    const secret = await token;
    try {
      return await send(secret);
    } catch (error) {
      if (statusOf(error) !== 401) throw error;
      // A refused request was not carried out, so even a POST may be repeated.
      app.forget(installation, token);
      return send(await app.token(installation));
    }
  }

  return async ({ path, variables }, send) => {
    const repositoryId = /^\/repositories\/(\d+)/.exec(path)?.[1] ?? '';
    const known = byRepositoryId.get(repositoryId);
    const candidates = known === undefined ? await app.installations(repositoryOf(path, variables)) : [known];
    let refusal: unknown;
    for (const installation of candidates) {
      if (repositoryId) byRepositoryId.set(repositoryId, installation);
      try {
        return await sendAs(installation, send);
      } catch (error) {
        if (statusOf(error) !== 304) byRepositoryId.delete(repositoryId);
        if (statusOf(error) !== 404) throw error;
        refusal = error;
      }
    }
    throw refusal;
  };
}

function repositoryOf(path: string, variables: unknown): RepositoryName | undefined {
  const inQuery = variablesSchema.safeParse(variables).data;
  const [, owner = inQuery?.owner, repo = inQuery?.repo ?? inQuery?.name] =
    /^\/repos\/([^/]+)\/([^/?]+)/.exec(path) ?? [];
  return owner && repo ? { owner, repo } : undefined;
}
