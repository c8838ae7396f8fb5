import { join } from 'node:path';
import type { ProcessNews } from '../../../libs/domain/inbox/process-events.ts';
import type { Inspection, InspectionResult, ProcessTask, RunnerTask } from '../../../libs/domain/lookup.ts';
import type { Walked } from '../../../libs/domain/process/state.ts';
import type { Lasting } from '../../../libs/domain/session-state.ts';
import type { WorkItem } from '../../../libs/domain/work-item.ts';
import { auditEvent } from '../../../libs/event-log/audit-event.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import { result } from '../../../libs/process/engine/types.ts';
import { evaluateGate } from '../../../libs/process/gate/evaluate.ts';
import { readSpecFolder } from '../../../libs/process/gate/read-spec-folder.ts';
import {
  EXECUTION_LOG_FILE,
  GRAPH_STATE_FILE,
  graphStateText,
  withPhase,
} from '../../../libs/process/mirror/mirrors.ts';
import { excusedNodes } from '../../../libs/process/state.ts';
import { putAnswer } from '../../../libs/queue/ask.ts';
import { DONE, type Verdict, type Work } from '../../../libs/queue/consume.ts';
import { tmuxSocketOf } from '../../../libs/runtime/state-paths.ts';
import { AgentFolder } from '../../../libs/sandbox/agent-files.ts';
import type { Transaction } from '../../../libs/store/transaction.ts';
import { decodeText } from '../../../libs/text/decode.ts';
import { errorText } from '../../../libs/text/error-text.ts';
import { createGit } from '../checkout/git.ts';
import { gitGrant, ownerOf, whoseIs } from '../checkout/of-session.ts';
import type { Runner } from '../runner.ts';
import { machineIn, type Whose } from '../session/confine.ts';
import { offerShell } from '../session/shell.ts';
import { capturePane, listPanes } from '../tmux/panes.ts';

/** Nobody waits longer than this for an answer. */
const SHELF_LIFE_MS = 60_000;
const GIT_TIMEOUT_MS = 10_000;

/** An inspection changes nothing. The process's tasks share the lane, and never grow stale. */
export async function answerInspection(runner: Runner, { head, transaction }: Work<RunnerTask>): Promise<Verdict> {
  const task = head.payload;
  if (task.kind === 'gate' || task.kind === 'changed-files' || task.kind === 'mirror') {
    await doProcessTask(runner, transaction, task);
  } else if (Date.now() - head.at < SHELF_LIFE_MS) {
    const result: InspectionResult =
      task.kind === 'shell' ? await answerShell(runner, task.itemId) : { lines: (await inspect(runner, task)) ?? null };
    putAnswer(transaction, task.requestId, result);
  }
  return DONE;
}

function answerShell(runner: Runner, itemId: string): Promise<InspectionResult> {
  return offerShell(runner, itemId).then(
    (id) => ({ lines: id ? [id] : null }),
    (error: unknown) => ({ lines: null, error: errorText(error) }),
  );
}

async function inspect(runner: Runner, { kind, itemId }: Inspection): Promise<string[] | undefined> {
  const { store, servers, config, checkouts } = runner;
  const home = (await store.sessions.get(itemId))?.home;
  if (kind === 'unsaved-work') {
    const record = await store.records.get(itemId);
    if (!record || !home?.checkout) return undefined;
    return checkouts.unsavedWork(
      await ownerOf(whoseIs(runner, itemId, record.item), record.item, home),
      home.checkout.path,
    );
  }
  const { tmux } = servers.at(tmuxSocketOf(config(), home ?? {}));
  const listing = home?.tmuxName ? await listPanes(tmux, home.tmuxName) : undefined;
  const pane =
    listing?.outcome === 'listed' ? listing.panes.find(({ owner, epoch }) => owner === itemId && epoch) : undefined;
  return pane && capturePane(tmux, pane, '');
}

/** The runner only reports what is in the checkout. The dispatcher judges it. */
async function doProcessTask(runner: Runner, transaction: Transaction, task: ProcessTask): Promise<void> {
  const { store, lanes, audit } = runner;
  const [record, session] = await Promise.all([store.records.get(task.itemId), store.sessions.get(task.itemId)]);
  const walked = record?.process;
  const root = session?.home.cwd;
  const tell = (news: ProcessNews): void => lanes.inbox.append(transaction, task.itemId, { type: 'process', news });
  const changed = async (): Promise<string[] | undefined> =>
    root && record
      ? listChangedPaths(whoseIs(runner, task.itemId, record.item), record.item, session.home, root)
      : undefined;

  if (task.kind === 'changed-files') {
    const paths = (await changed()) ?? (await pathsOfClosed(runner, task.itemId));
    tell({ kind: task.kind, approval: task.approval, paths: paths && [...paths, ...task.paths] });
  } else if (task.kind === 'gate') {
    try {
      if (!walked || !root) throw new Error('the work item has no checkout yet');
      const { state, policy } = walked;
      const gate = evaluateGate(readSpecFolder(root, policy.specDir, state.id), excusedNodes(state));
      const report = { ...gate, changedPaths: await changed() };
      tell({ kind: 'request', requestId: task.requestId, request: { verb: 'claim', node: task.node, report } });
    } catch (error) {
      putAnswer(transaction, task.requestId, result('refused', 'unreadable', errorText(error)));
    }
  } else if (walked && root && record.session?.status !== 'closed' && session.generation === record.generation) {
    await writeMirrors(root, walked).catch((error: unknown) => {
      const fields = { work_item: formatRef(record.item), error: errorText(error) };
      audit.within(transaction, auditEvent('graph.mirror_failed', fields));
    });
  }
}

/** A merge right after the approval closes the work item and removes its checkout. The last claim saw what was there. */
async function pathsOfClosed({ store }: Runner, itemId: string): Promise<string[] | undefined> {
  const record = await store.records.get(itemId);
  return record?.session?.status === 'closed' ? (record.process?.state.risk.paths ?? []) : undefined;
}

/** Every path that differs from the default branch, committed or not. Undefined when git cannot say. */
async function listChangedPaths(
  whose: Whose,
  item: WorkItem,
  home: Lasting['home'],
  root: string,
): Promise<string[] | undefined> {
  try {
    const machine = machineIn(whose, root, await gitGrant(whose, item, home));
    const git = createGit(machine, whose.settings.workspace.gitBinary, GIT_TIMEOUT_MS);
    const base = await git.run(root, [
      'merge-base',
      'HEAD',
      `refs/remotes/origin/${item.code.defaultBranch ?? 'HEAD'}`,
    ]);
    const diff = ['diff', '--name-only', '--no-renames', '-z', base];
    const lists = await Promise.all([
      git.run(root, [...diff, 'HEAD', '--']),
      git.run(root, [...diff, '--']),
      git.run(root, ['ls-files', '--others', '--exclude-standard', '-z']),
    ]);
    return [...new Set(lists.flatMap((list) => list.split('\0')).filter(Boolean))];
  } catch {
    return undefined;
  }
}

async function writeMirrors(root: string, { state, policy, phase }: Walked): Promise<void> {
  const checkout = new AgentFolder(root);
  const folder = join(policy.specDir, state.id);
  checkout.makeFolder(folder);
  const rewrite = (name: string, change: (text: string | undefined) => string): void => {
    const bytes = checkout.read(join(folder, name));
    const before = bytes && decodeText(bytes);
    const after = change(before);
    if (after !== before) checkout.write(join(folder, name), after, 0o666);
  };
  rewrite(EXECUTION_LOG_FILE, (log) => withPhase(log, phase));
  rewrite(GRAPH_STATE_FILE, () => graphStateText(state));
}
