import { hasOwnEntry, isGlob } from '../config/layers.ts';
import type { Config } from '../config/schema.ts';
import { repositoryKey, type WorkItem } from '../domain/work-item.ts';
import { keys } from './keys.ts';
import type { Store } from './store.ts';
import { Directory } from './table.ts';

/** Adds the name under which `repositories` knows the item's repository, so that a rename opens it to nobody new. */
export async function withEntryName(store: Store, { repositories }: Config, item: WorkItem): Promise<WorkItem> {
  if (Object.keys(repositories).every(isGlob)) return item;
  const [names, key] = [new Directory(store.redis, keys.entryNames), repositoryKey(item)];
  const stored = await names.get(key);
  const own = hasOwnEntry(repositories, item) ? `${item.owner}/${item.repo}` : undefined;
  if (own && own !== stored) await store.write((transaction) => names.put(transaction, key, own));
  return { ...item, entryName: own ?? stored };
}
