import type { Config } from '../../../libs/config/schema.ts';
import { isSameLabel } from '../../../libs/domain/hearing.ts';
import type { FoundTicket } from '../../../libs/domain/inbox/ticket-events.ts';
import { hasOpenSession, type WorkItemRecord } from '../../../libs/domain/record.ts';
import { type RepositoryName, repositoryKey, repositoryOf, workItemId } from '../../../libs/domain/work-item.ts';
import { formatRepository } from '../../../libs/platform/refs.ts';
import type { Store } from '../../../libs/store/store.ts';

type Name = Omit<RepositoryName, 'host'>;
export type Sources = Config['polling']['sources'];

/** A repository to poll. */
export interface Target extends Name {
  /** The entries of `polling.sources` that name it. None when it is polled only for its sessions or behind its webhook. */
  sources: Sources;
  /** Its issues and pull requests that an open session hears of. */
  watched: { number: number; record: WorkItemRecord }[];
}

/** Of every platform, by name in lower case. */
export function listTargets(
  sources: Sources,
  openRecords: Iterable<WorkItemRecord> = [],
  hooked: Iterable<Name> = [],
): Map<string, Target> {
  const targets = new Map<string, Target>();
  function targetOf({ provider, owner, repo }: Name): Target {
    const name = formatRepository({ provider, owner, repo }).toLowerCase();
    const target = targets.get(name) ?? { provider, owner, repo, sources: [], watched: [] };
    targets.set(name, target);
    return target;
  }

  for (const source of sources) {
    for (const [owner = '', repo = ''] of source.repos.map((name) => name.split('/')))
      targetOf({ provider: source.provider, owner, repo }).sources.push(source);
  }
  for (const name of hooked) targetOf(name);
  for (const record of openRecords) {
    for (const place of [record.item, ...(record.pulls ?? []).map(({ place }) => place)])
      targetOf(place).watched.push({ number: place.number, record });
  }
  return targets;
}

/** With the sessions that hear of the repository now. It reads no other record. */
export async function withAllWatched(
  { records, links }: Store,
  name: string,
  target: Target,
  repository: Parameters<typeof repositoryKey>[0],
): Promise<Target> {
  const isHere = (id: string): boolean => repositoryOf(id) === repositoryKey(repository);
  const [open, pulls] = await Promise.all([records.ids('open'), links.ids()]);
  const ids = new Set([
    ...target.watched.map(({ record }) => workItemId(record.item)),
    ...open.filter(isHere),
    ...(await links.getMany(pulls.filter(isHere))).values(),
  ]);
  const sessions = [...(await records.getMany([...ids])).values()].filter(hasOpenSession);
  return { ...target, watched: listTargets([], sessions).get(name)?.watched ?? [] };
}

/** Whether `polling.sources` asks for this item. One that has a session is polled whatever they say. */
export function isWanted({ sources }: Target, { item, ticket }: FoundTicket, isOptedIn: boolean): boolean {
  const admits = ({ monitor, label }: Sources[number]): boolean =>
    (item.kind === 'issue' ? monitor.issues : monitor.pullRequests) &&
    (!label || isOptedIn || ticket.labels.some((name) => isSameLabel(name, label)));
  return sources.length === 0 || sources.some(admits);
}
