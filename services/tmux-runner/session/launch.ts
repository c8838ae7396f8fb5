import { createHash, randomUUID } from 'node:crypto';
import { existsSync, realpathSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { homedir } from 'node:os';
import { isAbsolute, join, relative, sep } from 'node:path';
import { formatRef, refSlug, tmuxNameOf } from '../../../libs/platform/refs.ts';
import { hashToken } from '../../../libs/runtime/handshake.ts';
import { newSecret } from '../../../libs/runtime/secret-file.ts';
import { statePaths } from '../../../libs/runtime/state-paths.ts';
import { errorText } from '../../../libs/text/error-text.ts';
import { gitGrant, isFork, ownerOf } from '../checkout/of-session.ts';
import { attachmentsOf } from '../delivery/attachments.ts';
import { renderBatch } from '../delivery/render.ts';
import { openRun, removeRun } from '../gateway/runs.ts';
import type { Action, Folder, ResultOf } from '../lifecycle/step.ts';
import { driverOf, type Pass } from '../runner.ts';
import { probe } from '../tmux/probe.ts';
import { type Creation, createSession } from '../tmux/sessions.ts';
import { filesOfHarness, wrapRun } from './confine.ts';

/** `loop-<slug>`, with a suffix only when another work item owns that. A session keeps its name through a rename. */
export async function claimName({ runner, itemId, record, state }: Pass): Promise<ResultOf<'claim-name'>> {
  const { store } = runner;
  const plain = state.home.slug ?? refSlug(record.item);
  const tmuxName = state.home.tmuxName ?? tmuxNameOf(plain);
  // Lower case, since the slug also names a folder, and some file systems ignore case.
  const field = tmuxName.toLowerCase();
  const occupant = await probe(runner, tmuxName);
  const paneOwner = 'pane' in occupant ? occupant.pane.owner : '';
  if (!paneOwner || paneOwner === itemId) {
    await store.write((transaction) => store.tmuxNames.putIfAbsent(transaction, field, itemId));
    if ((await store.tmuxNames.get(field)) === itemId) return { slug: plain, tmuxName, occupant };
  }
  const slug = `${refSlug(record.item)}-${createHash('sha256').update(itemId).digest('hex').slice(0, 6)}`;
  return { slug, tmuxName: tmuxNameOf(slug), occupant: await probe(runner, tmuxNameOf(slug)) };
}

export async function prepareFolder(pass: Pass): Promise<ResultOf<'prepare-folder'>> {
  const folder = await folderFor(pass);
  const latest = await pass.runner.store.records.get(pass.itemId);
  const isStillWanted = latest?.generation === pass.state.generation && latest.session?.status !== 'closed';
  return { ...folder, isStillWanted };
}

async function folderFor(pass: Pass): Promise<Folder> {
  const { runner, state, record, settings } = pass;
  const { home, conversation } = state;
  const owner = await ownerOf(pass, record.item, home);
  const { request } = owner;
  // A conversation resumes only where it began.
  if (home.cwd && !request.existing && existsSync(home.cwd)) return { outcome: 'given', cwd: home.cwd };
  if (!runner.config().routing.workspace.root) {
    const cwd = settings.spawnWorkdir;
    if (existsSync(cwd)) return { outcome: 'given', cwd };
    return { outcome: 'failed', error: `routing.spawnWorkdir names ${cwd}, which does not exist` };
  }
  const [{ baseBranch }, isNewSession] = [pass.wanted, !conversation.id && !home.cwd];
  return runner.checkouts.prepare({ ...owner, request: { ...request, baseBranch, isNewSession } });
}

export async function prepareRun(
  pass: Pass,
  { epoch, cwd, resume, batch }: Action<'prepare-run'>,
): Promise<ResultOf<'prepare-run'>> {
  const { environment } = pass.runner;
  const { item } = pass.record;
  const driver = driverOf(pass);
  const trust = await trustDirectories(pass, cwd);
  const [runFolder, conversationId, token] = [environment.runFolder(epoch), resume ?? randomUUID(), newSecret()];
  try {
    await mkdir(runFolder, { recursive: true, mode: 0o700 });
    const prompt = await renderBatch(pass, batch);
    const [trusted, tokenHash, { harness }] = [trust?.applied ?? [], hashToken(token), pass.state];
    const run = { runId: epoch, cwd, harness, trusted, tokenHash, conversationId: resume };
    const wayOut = await openRun(pass, { ...run, purpose: 'agent', grantedHosts: pass.wanted.approvals?.hosts });
    const paths = {
      ownCommand: join(statePaths(pass.runner.config().state.root).bin, 'the-loop'),
      attachments: attachmentsOf(pass),
    };
    const launch = {
      ...paths,
      conversationId,
      prompt,
      cwd,
      runFolder,
      trusted,
      isFork: isFork(item),
      home: wayOut.home,
    };
    const { argv, env, promptVia, program } = await ((resume && driver.resume) || driver.launch)(launch);
    const variables = { ...environment.variables(formatRef(item), token), ...env };
    const grant = { writes: [runFolder], programs: [program ?? [], filesOfHarness(pass)].flat(), env: variables };
    const wrapped = await wrapRun(pass, { cwd, argv }, grant, wayOut, await gitGrant(pass, item, pass.state.home));
    // A runner that has lost its Redis asks the tmux session whose it is.
    const command = {
      argv: [...wrapped.argv],
      env: { ...wrapped.env, THE_LOOP_WORK_ITEM: formatRef(item) },
      promptVia,
    };
    return { trust, run: { conversationId, tokenHash, command } };
  } catch (error) {
    await removeRun(pass.runner, epoch);
    return { trust, run: { error: errorText(error) } };
  }
}

export function startAgent({ runner, itemId, state }: Pass, action: Action<'create-session'>): Promise<Creation> {
  const { agent, batch, command } = action;
  const { tmuxName: name, epoch, tokenHash = '', isConfined } = agent;
  const fence = batch.via === 'argv' ? { seq: batch.seq, batch: batch.id } : { seq: batch.seq - 1, batch: '' };
  return createSession(runner, {
    ...command,
    name,
    marks: { owner: itemId, epoch, tokenHash, isConfined, cwd: state.home.cwd, ...fence },
  });
}

async function trustDirectories(pass: Pass, cwd: string): Promise<ResultOf<'prepare-run'>['trust']> {
  const { runner, settings, state } = pass;
  const driver = driverOf(pass);
  if (!settings.harnessTrust.enabled || !driver.trust) return undefined;
  const home = runner.environment.inherited.HOME ?? homedir();
  const root = settings.harnessTrust.scope === 'workspace-root' ? settings.workspace.root : undefined;
  const applied = directoriesToTrust({ cwd, root, home });
  // A confined agent's trust is in its own home.
  if (settings.sandbox.enabled) return { applied };
  const trusting = runner.trust(driver, {
    ref: formatRef(pass.record.item),
    harness: state.harness,
    directories: applied,
    cwd,
  });
  return { applied, error: await trusting.then(() => undefined, errorText) };
}

export function directoriesToTrust(paths: { cwd: string; root?: string; home: string }): string[] {
  const { cwd, root, home } = paths;
  const real = (path: string): string => (existsSync(path) ? realpathSync(path) : path);
  const contains = (outer: string, inner: string): boolean => {
    const between = relative(real(outer), real(inner));
    return between.split(sep)[0] !== '..' && !isAbsolute(between);
  };
  // A root that contains the home directory is that directory, `/`, or something as broad.
  const isNarrowRoot = root !== undefined && contains(root, cwd) && !contains(root, home);
  const directories = [cwd, ...(isNarrowRoot ? [root] : [])];
  return [...new Set(directories.flatMap((path) => [path, real(path)]))];
}
