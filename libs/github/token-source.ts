import { githubToken } from '../config/secrets.ts';
import type { ServiceContext } from '../service/service.ts';

/** Gives a token that is good now, for git. */
export function tokenSource({ config, env }: ServiceContext): () => Promise<string | undefined> {
  return async () => githubToken(config(), env);
}
