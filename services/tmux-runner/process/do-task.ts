import type { ProcessNews } from '../../../libs/domain/inbox/process-events.ts';
import type { ProcessTask } from '../../../libs/domain/inspection.ts';
import { auditEvent } from '../../../libs/event-log/audit-event.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import { result } from '../../../libs/process/engine/types.ts';
import { evaluateGate } from '../../../libs/process/gate/evaluate.ts';
import { readSpecFolder } from '../../../libs/process/gate/read-spec-folder.ts';
import { excusedNodes } from '../../../libs/process/state.ts';
import { putAnswer } from '../../../libs/queue/ask.ts';
import { errorText } from '../../../libs/runtime/error-text.ts';
import type { Transaction } from '../../../libs/store/transaction.ts';
import type { Runner } from '../runner.ts';
import { listChangedPaths } from './changed-paths.ts';
import { writeMirrors } from './write-mirrors.ts';

/** The runner only reports what is in the checkout. The dispatcher judges it. */
export async function doProcessTask(runner: Runner, transaction: Transaction, task: ProcessTask): Promise<void> {
  const { store, lanes, audit } = runner;
  const [record, session] = await Promise.all([store.records.get(task.itemId), store.sessions.get(task.itemId)]);
  const walked = record?.process;
  const root = session?.cwd;
  const tell = (news: ProcessNews): void => lanes.inbox.append(transaction, task.itemId, { type: 'process', news });
  const changed = async (): Promise<string[] | undefined> =>
    root ? listChangedPaths(runner, root, record?.item.code.defaultBranch) : undefined;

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
