import { randomBytes } from 'node:crypto';
import { linkSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { makePrivateFolder } from './state-paths.ts';

export function newSecret(): string {
  return randomBytes(32).toString('hex');
}

export function readSecretFile(path: string): string | undefined {
  try {
    return readFileSync(path, 'utf8').trim() || undefined;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  }
}

/** The secret in the file, generated on first use. Racing callers all get the same one. */
export function ensureSecretFile(path: string): string {
  const existing = readSecretFile(path);
  if (existing) return existing;
  makePrivateFolder(dirname(path));
  const draft = `${path}.${process.pid}`;
  writeFileSync(draft, `${newSecret()}\n`, { mode: 0o600 });
  try {
    linkSync(draft, path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  } finally {
    rmSync(draft);
  }
  const secret = readSecretFile(path);
  if (!secret) throw new Error(`${path} is empty; delete it, and a new secret is generated`);
  return secret;
}

/** Replaces the file in one step, so that a reader never finds it empty. */
export function writeSecretFile(path: string, secret: string): void {
  makePrivateFolder(dirname(path));
  const draft = `${path}.${process.pid}`;
  writeFileSync(draft, `${secret}\n`, { mode: 0o600 });
  renameSync(draft, path);
}
