import type { Config } from '../../../libs/config/schema.ts';
import type { WorkItemRecord } from '../../../libs/domain/record.ts';
import { hasOpenSession } from '../pulls/find-session.ts';
import type { RepositoryName } from '../read-github.ts';

/** A repository to poll. */
export interface Target extends RepositoryName {
  /** The entries of `polling.sources` that name it. None when it is polled only for its sessions. */
  sources: Config['polling']['sources'];
  /** Its issues and pull requests that an open session hears of. */
  watched: { number: number; record: WorkItemRecord }[];
}

/** By lower-case `owner/repo`. */
export function listTargets(sources: Target['sources'], records: Iterable<WorkItemRecord>): Map<string, Target> {
  const targets = new Map<string, Target>();
  function targetOf({ owner, repo }: RepositoryName): Target {
    const name = `${owner}/${repo}`.toLowerCase();
    const target = targets.get(name) ?? { owner, repo, sources: [], watched: [] };
    targets.set(name, target);
    return target;
  }
  for (const source of sources) {
    for (const [owner = '', repo = ''] of source.repos.map((name) => name.split('/')))
      targetOf({ owner, repo }).sources.push(source);
  }
  for (const record of [...records].filter(hasOpenSession)) {
    for (const place of [record.item, ...(record.pulls ?? []).map(({ place }) => place)])
      targetOf(place).watched.push({ number: place.number, record });
  }
  return targets;
}

/** Whether `polling.sources` asks for this item. One that has a session is polled whatever they say. */
export function isWanted({ sources }: Target, kind: 'issue' | 'pull', labels: readonly string[]): boolean {
  const admits = ({ monitor, label }: Target['sources'][number]): boolean =>
    (kind === 'issue' ? monitor.issues : monitor.pullRequests) &&
    (!label || labels.some((name) => name.toLowerCase() === label.toLowerCase()));
  return sources.length === 0 || sources.some(admits);
}
