import { execa } from 'execa';
import type { FastifyInstance } from 'fastify';
import type { Repo } from '../model.ts';
import { found } from './api-error.ts';
import { issueOf, param, type RouteContext, repoOf } from './lookup.ts';
import { page } from './paging.ts';

/** Both read the bare repository at `cloneUrl`. A repository without one is empty. */
export function contentRoutes(app: FastifyInstance, { world }: RouteContext): void {
  app.get('/contents/*', async (request) => {
    const repo = repoOf(world, request);
    const path = param(request, '*');
    const text = found(await git(repo, 'show', `${repo.defaultBranch}:${path}`));
    return { type: 'file', path, encoding: 'base64', content: Buffer.from(text).toString('base64') };
  });

  app.get('/pulls/:number/files', async (request, reply) => {
    const { repo, pull } = issueOf(world, request);
    const names = await git(repo, 'diff', '--name-only', `${repo.defaultBranch}...${found(pull).branch}`);
    return page(names?.split('\n').filter(Boolean) ?? [], request, reply).map((filename) => ({ filename }));
  });
}

async function git({ cloneUrl }: Repo, ...args: string[]): Promise<string | undefined> {
  if (!cloneUrl?.startsWith('/')) return undefined;
  const { failed, stdout } = await execa('git', [`--git-dir=${cloneUrl}`, ...args], { reject: false });
  return failed ? undefined : stdout;
}
