import { existsSync, realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import type { Config } from '../../../../libs/config/schema.ts';
import { localMachine } from '../../../../libs/machine/machine.ts';
import { parseRef, refKey } from '../../../../libs/platform/refs.ts';
import { errorText } from '../../../../libs/text/error-text.ts';
import { discard, expiryOf, listSetAside, recover, type SetAside } from '../../../tmux-runner/checkout/set-aside.ts';
import { type Workspace, workspaceRootOf } from '../../../tmux-runner/checkout/workspace.ts';
import { CliError } from '../../cli-error.ts';
import { printJson, printLine, printTable } from '../../output/print.ts';
import { readConfig } from '../../read-config.ts';

// These work on the files, so they need no service to be running.

interface Shelf {
  config: Config;
  workspace: Workspace;
  all: SetAside[];
}

async function openShelf(command: Command): Promise<Shelf> {
  const { config } = readConfig(command);
  const configuredRoot = workspaceRootOf(config);
  const root = existsSync(configuredRoot) ? realpathSync(configuredRoot) : configuredRoot;
  const workspace = { root, configuredRoot, machine: localMachine(process.env) };
  return { config, workspace, all: await listSetAside(workspace) };
}

const timeOf = (at: number): string => new Date(at).toISOString().replace(/\.\d+/, '');

export async function list(format: string, command: Command): Promise<void> {
  const { config, all } = await openShelf(command);
  const views = all.map((entry) => {
    const { id, ref, path, folder, at, unsaved, bytes = null } = entry;
    const expiry = expiryOf(entry, config.routing.workspace);
    return { id, ref, path, folder, setAsideAt: timeOf(at), expiresAt: expiry ? timeOf(expiry) : null, bytes, unsaved };
  });
  if (format === 'json') return printJson(views);
  if (views.length === 0) return console.log('No checkout is set aside on this machine.');
  printTable([
    ['Id', 'Work item', 'Set aside', 'Expires', 'MiB', 'Unsaved work'],
    ...views.map(({ id, ref, setAsideAt, expiresAt, bytes, unsaved }) => [
      ...[id, ref, setAsideAt, expiresAt ?? 'never'],
      bytes === null ? '-' : String(Math.ceil(bytes / 2 ** 20)),
      unsaved.join('; ') || '-',
    ]),
  ]);
}

export async function recoverOne(which: string, to: string | undefined, command: Command): Promise<void> {
  const shelf = await openShelf(command);
  const entry = choose(shelf, which);
  const target = to ? resolve(to) : entry.path;
  if (!target) throw new CliError(1, `where ${entry.id} came from is not known; name a new folder with --to`);
  if ((await recover(shelf.workspace, entry, target)) === 'occupied')
    throw new CliError(1, `${target} exists, so nothing was moved; name a new folder with --to`);
  printLine(`${entry.ref}: recovered its checkout to ${target}`);
}

export async function discardOne(which: string, command: Command): Promise<void> {
  const shelf = await openShelf(command);
  const entry = choose(shelf, which);
  await discard(shelf.workspace, entry);
  printLine(`${entry.ref}: deleted the checkout ${entry.id}`);
}

function keyOf(which: string, config: Config): string {
  try {
    return /[#/]/.test(which) ? refKey(parseRef(which, config)) : which.trim().toLowerCase();
  } catch (error) {
    throw new CliError(2, errorText(error));
  }
}

function choose({ config, all }: Shelf, which: string): SetAside {
  const key = keyOf(which, config);
  const [entry, ...others] = all.filter(({ id, ref }) => id === key || ref.toLowerCase() === key);
  if (!entry)
    throw new CliError(1, `no checkout of ${which} is set aside on this machine; see \`the-loop checkouts list\``);
  if (others.length > 0) {
    const ids = [entry, ...others].map(({ id }) => id).join(', ');
    throw new CliError(2, `${which} has several; name one of ${ids}, of which the last is the newest`);
  }
  return entry;
}
