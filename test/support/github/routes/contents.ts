import { execa } from 'execa';
import type { FastifyInstance } from 'fastify';
import type { Repo } from '../model.ts';
import { found } from './api-error.ts';
import { param, type RouteContext, repoOf } from './lookup.ts';

/** It reads the bare repository at `cloneUrl`. A repository without one is empty. */
export function contentRoutes(app: FastifyInstance, { world }: RouteContext): void {
  app.get('/contents/*', async (request) => {
    const repo = repoOf(world, request);
    const path = param(request, '*');
    const text = found(await git(repo, 'show', `${repo.defaultBranch}:${path}`));
    return { type: 'file', path, encoding: 'base64', content: Buffer.from(text).toString('base64') };
  });
}

async function git({ cloneUrl }: Repo, ...args: string[]): Promise<string | undefined> {
  if (!cloneUrl?.startsWith('/')) return undefined;
  const { failed, stdout } = await execa('git', [`--git-dir=${cloneUrl}`, ...args], { reject: false });
  return failed ? undefined : stdout;
}
