import type { ServiceContext } from '../../runtime/service.ts';
import { notePermission } from '../../store/permissions.ts';
import type { Failure } from '../errors.ts';

export interface Permission {
  /** As GitHub's settings name it. */
  name: string;
  /** The paths below a repository that need it. */
  paths: RegExp;
  /** What is lost without read access. */
  loss: string;
  fix?: string;
}

export const PERMISSIONS = {
  issues: { name: 'Issues', paths: /^\/issues\b/, loss: 'comments on issues are not read' },
  pulls: { name: 'Pull requests', paths: /^\/pulls\b/, loss: 'reviews and checks are not read' },
  contents: { name: 'Contents', paths: /^\/(contents|branches)\b/, loss: 'its harness config is not read' },
  checks: {
    name: 'Checks',
    paths: /^\/commits\/[^?]+\/check-(runs|suites)\b/,
    loss: 'of its check runs only those of GitHub Actions reach an agent',
    fix: 'use an App with read access to Checks, or a classic token: a fine-grained token cannot have it',
  },
  statuses: {
    name: 'Commit statuses',
    paths: /^\/(commits\/[^?]+\/status|statuses)\b/,
    loss: 'failed statuses reach no agent',
  },
  actions: { name: 'Actions', paths: /^\/actions\b/, loss: 'its workflow runs and their logs reach no agent' },
} satisfies Record<string, Permission>;

export function describeLack(
  repository: string,
  { name, loss, fix }: Permission,
  access: 'read' | 'write',
): { detail: string; fix: string } {
  const effect = access === 'read' ? loss : 'notices, reactions, labels or statuses are lost';
  return {
    detail: `GitHub does not let us ${access} ${name} of ${repository}, so ${effect}`,
    fix: fix ?? `give the token or App ${access} access to ${name}`,
  };
}

/** Keeps `status` up to date with the permissions that requests turn out to lack. Takes each request's outcome. */
export function watchPermissions({
  store,
}: ServiceContext): (method: string, path: string, failure?: Failure) => Promise<void> {
  const granted = new Set<string>();
  return async (method, path, failure) => {
    const [, repository, rest = ''] = /^\/repos\/([^/]+\/[^/?]+)(.*)/.exec(path) ?? [];
    const permission = Object.values<Permission>(PERMISSIONS).find(({ paths }) => paths.test(rest));
    if (!repository || !permission) return;
    const { detail, fix } = describeLack(repository.toLowerCase(), permission, method === 'GET' ? 'read' : 'write');
    const text = `${detail}; ${fix}`;
    // A locked issue refuses a write with 403 too.
    const isRefused = failure?.status === 403 && (method === 'GET' || /not accessible/i.test(failure.error));
    if (isRefused) granted.delete(text);
    else if ((failure && failure.status !== 304) || granted.has(text)) return;
    else granted.add(text);
    await notePermission(store, text, isRefused ? 'refused' : 'granted').catch(() => granted.delete(text));
  };
}
