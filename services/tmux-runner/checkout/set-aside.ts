import { randomBytes } from 'node:crypto';
import { chmod, lstat, mkdir, rename, rm, rmdir, statfs } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { z } from 'zod';
import { describeFailure } from '../../../libs/machine/machine.ts';
import { deleteTree, entriesOf, exists, jsonOf, scratchFor, unlessMissing } from './directories.ts';
import type { CheckoutSettings } from './job.ts';
import { withinLayout } from './request.ts';
import { FOLDERS, markUnfinished, ownFolder, type Workspace, withLock } from './workspace.ts';

// No check finds all that is worth keeping, so a checkout is never deleted when it is removed. It goes, whole, to
// `<id>/checkout`, beside an `about.json`.

const aboutSchema = z.object({
  ref: z.string(),
  /** Where it was. */
  path: z.string(),
  at: z.number(),
  /** With any, it never expires. */
  unsaved: z.array(z.string()),
  /** Absent until it is measured. */
  bytes: z.number().optional(),
});
type About = z.infer<typeof aboutSchema>;

export interface SetAside extends About {
  id: string;
  /** Where it is. */
  folder: string;
}

type Limits = Pick<CheckoutSettings, 'setAsideDays' | 'setAsideDiskPercent'>;

const DAY_MS = 86_400_000;
const TIMEOUT_MS = 600_000;

const shelfOf = ({ root }: Workspace): string => join(root, FOLDERS.setAside);

function writeAbout(entry: string, about: About): Promise<void> {
  return writeFileAtomic(join(entry, 'about.json'), JSON.stringify(aboutSchema.parse(about)));
}

/** Frees the path, and resolves with the id of what was there, if anything was. */
export async function setAside(workspace: Workspace, about: Omit<About, 'at'>): Promise<string | undefined> {
  const stats = await unlessMissing(lstat(about.path));
  if (!stats) return undefined;
  // A folder that may not be written cannot be moved.
  if (stats.isDirectory()) await chmod(about.path, 0o700);
  if (stats.isDirectory() && (await entriesOf(about.path)).length === 0) return rmdir(about.path).then(() => undefined);
  const id = randomBytes(4).toString('hex');
  const entry = join(await ownFolder(workspace, 'setAside'), id);
  await withLock(workspace, shelfOf(workspace), async () => {
    await mkdir(entry);
    await writeAbout(entry, { ...about, at: Date.now() });
    await rename(about.path, join(entry, 'checkout'));
  });
  return id;
}

/** The oldest first. */
export async function listSetAside(workspace: Workspace): Promise<SetAside[]> {
  const all: SetAside[] = [];
  for (const id of (await entriesOf(shelfOf(workspace))).filter((name) => !name.includes('~'))) {
    const folder = join(shelfOf(workspace), id, 'checkout');
    const stats = await unlessMissing(lstat(folder));
    if (!stats) continue;
    const unknown = { ref: '-', path: '', at: stats.ctimeMs, unsaved: ['its about.json cannot be read'] };
    all.push({ id, folder, ...((await jsonOf(join(dirname(folder), 'about.json'), aboutSchema)) ?? unknown) });
  }
  return all.sort((one, other) => one.at - other.at);
}

/** Undefined for one that stays until a person discards it. */
export function expiryOf({ at, unsaved }: SetAside, { setAsideDays }: Limits): number | undefined {
  return unsaved.length > 0 ? undefined : at + setAsideDays * DAY_MS;
}

/** Moves it to `target`. Back in a work item's place, the next start finds it, and runs the setup commands again. */
export function recover(workspace: Workspace, { folder }: SetAside, target: string): Promise<'recovered' | 'occupied'> {
  const move = async (): Promise<'recovered' | 'occupied'> => {
    if (await exists(target)) return 'occupied';
    const place = withinLayout(workspace, target);
    if (place) await markUnfinished(workspace, place.path);
    await mkdir(dirname(target), { recursive: true, mode: 0o700 });
    // The target may be on another disk.
    const result = await workspace.machine.run({ argv: ['mv', '--', folder, target], timeoutMs: TIMEOUT_MS });
    if (result.outcome !== 'exited' || result.code !== 0)
      throw new Error(describeFailure('mv', result, { timeoutMs: TIMEOUT_MS }));
    await rm(dirname(folder), { recursive: true });
    return 'recovered';
  };
  return withLock(workspace, target, () => withLock(workspace, shelfOf(workspace), move));
}

export async function discard(workspace: Workspace, { folder }: SetAside): Promise<void> {
  // Renamed first, so that a crash leaves no half checkout to be recovered.
  const scratch = scratchFor(dirname(folder));
  await withLock(workspace, shelfOf(workspace), () => unlessMissing(rename(dirname(folder), scratch)));
  await deleteTree(workspace.machine, scratch);
}

export type Expired = SetAside & { reason: 'age' | 'space' };

/** Deletes those that are past their time, then the oldest of the rest until all fit their share of the disk. Each gets a day. */
export async function expire(workspace: Workspace, limits: Limits, now: number): Promise<Expired[]> {
  const shelf = shelfOf(workspace);
  const leftovers = (await entriesOf(shelf)).filter((name) => name.includes('~scratch-'));
  for (const name of leftovers) await deleteTree(workspace.machine, join(shelf, name));
  const all = await listSetAside(workspace);
  if (all.length === 0) return [];
  for (const entry of all) entry.bytes ??= await measure(workspace, entry);

  const { blocks, bsize } = await statfs(shelf);
  let excess = all.reduce((sum, { bytes = 0 }) => sum + bytes, 0) - (blocks * bsize * limits.setAsideDiskPercent) / 100;
  const expired: Expired[] = [];
  for (const entry of all) {
    const expiry = expiryOf(entry, limits);
    if (expiry === undefined || (expiry > now && (excess <= 0 || now - entry.at < DAY_MS))) continue;
    await discard(workspace, entry);
    excess -= entry.bytes ?? 0;
    expired.push({ ...entry, reason: expiry > now ? 'space' : 'age' });
  }
  return expired;
}

async function measure({ machine }: Workspace, entry: SetAside): Promise<number | undefined> {
  const result = await machine.run({ argv: ['du', '-sk', entry.folder], timeoutMs: TIMEOUT_MS });
  // It gives a sum also when a folder cannot be read.
  const kibibytes = result.outcome === 'exited' && /^\d+/.exec(result.stdout)?.[0];
  if (!kibibytes) return undefined;
  const bytes = Number(kibibytes) * 1024;
  await unlessMissing(writeAbout(dirname(entry.folder), { ...entry, bytes }));
  return bytes;
}
