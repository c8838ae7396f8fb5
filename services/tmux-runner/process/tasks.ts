import { join } from 'node:path';
import type { Review } from '../../../libs/critics/run-critic.ts';
import type { NewsOf, ProcessNews } from '../../../libs/domain/inbox/process-events.ts';
import type { ProcessTask } from '../../../libs/domain/lookup.ts';
import type { GateReport, Said } from '../../../libs/domain/process/requests.ts';
import type { Walked } from '../../../libs/domain/process/state.ts';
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
import { DONE, type Verdict } from '../../../libs/queue/consume.ts';
import { AgentFolder } from '../../../libs/sandbox/agent-files.ts';
import type { Transaction } from '../../../libs/store/transaction.ts';
import { decodeText } from '../../../libs/text/decode.ts';
import { errorText } from '../../../libs/text/error-text.ts';
import { whoseIs } from '../checkout/of-session.ts';
import type { Route } from '../gateway/routes.ts';
import type { Runner } from '../runner.ts';
import { readUnpushed, readWork, type Walker, type Work } from './read-work.ts';
import { review } from './review.ts';

const LOGIN_TIMEOUT_MS = 5000;

/** The runner only reports what it finds. The dispatcher judges it. `signal` says that the runner is stopping. */
export async function doProcessTask(
  runner: Runner,
  transaction: Transaction,
  task: ProcessTask,
  signal: AbortSignal,
): Promise<Verdict> {
  const { store, lanes, audit } = runner;
  const { itemId } = task;
  const [record, session] = await Promise.all([store.records.get(itemId), store.sessions.get(itemId)]);
  const walker = record?.process && {
    whose: whoseIs(runner, itemId, record.item),
    record,
    walked: record.process,
    home: session?.home ?? {},
  };
  const root = session?.home.cwd;
  const tell = (news: ProcessNews): void => lanes.inbox.append(transaction, itemId, { type: 'process', news });

  if (task.kind === 'changed-files') {
    if (walker) tell({ kind: task.kind, approval: task.approval, ...(await look(walker, task.approval)) });
  } else if (task.kind === 'gate') {
    try {
      if (!walker || !root) throw new Error('the work item has no checkout yet');
      tell({
        kind: 'request',
        requestId: task.requestId,
        request: { verb: 'claim', node: task.node, report: await report(walker, root) },
      });
    } catch (error) {
      putAnswer(transaction, task.requestId, result('refused', 'unreadable', errorText(error)));
    }
  } else if (task.kind === 'critic') {
    const refused = (error: unknown): Review => ({ result: result('refused', 'unreadable', errorText(error)) });
    const isOpen = walker && record.session?.status !== 'closed';
    const answer = isOpen ? await review(walker, task, signal).catch(refused) : refused('the process is not running');
    // The next start of the runner does the round again.
    if (!answer || signal.aborted) return { outcome: 'wait', until: Date.now() + 1000 };
    putAnswer(transaction, task.requestId, answer);
  } else if (walker && root && record.session?.status !== 'closed' && session.generation === record.generation) {
    await writeMirrors(root, walker.walked).catch((error: unknown) => {
      const fields = { work_item: formatRef(record.item), error: errorText(error) };
      audit.within(transaction, auditEvent('graph.mirror_failed', fields));
    });
  }
  return DONE;
}

/** With no pull request, no code host tells the process of a push. */
export function noticingPushes(serveGit: Route): Route {
  return async (runner, caller, request, response) => {
    const { store, lanes } = runner;
    await serveGit(runner, caller, request, response);
    const isPush = request.method === 'POST' && request.url?.endsWith('/git-receive-pack');
    if (isPush && (await store.records.get(caller.itemId))?.process)
      await store.write((transaction) =>
        lanes.inbox.append(transaction, caller.itemId, { type: 'process', news: { kind: 'pushed' } }),
      );
  };
}

async function look(walker: Walker, answer: Said | undefined): Promise<Omit<NewsOf<'changed-files'>, 'kind'>> {
  try {
    const work = await readWork(walker, answer);
    return { pushed: work.pushed, reviewed: work.reviewed, agentLogin: answer && (await localLogin(walker, work)) };
  } catch (error) {
    return { error: errorText(error) };
  }
}

/** Outside the sandbox an agent has the operator's own sign-in, which need not be our token's. */
async function localLogin({ whose, record }: Walker, { reader }: Work): Promise<string | undefined> {
  const argv = whose.settings.sandbox.enabled ? undefined : reader.job.remote.localLoginCommand?.(record.item.host);
  const ran = argv && (await whose.runner.machine.run({ argv, timeoutMs: LOGIN_TIMEOUT_MS }));
  return ran?.outcome === 'exited' && ran.code === 0 ? ran.stdout.trim() : undefined;
}

/** Most steps need no remote, so one that is away fails only the claims that do. */
async function report(walker: Walker, root: string): Promise<GateReport> {
  const { state, policy } = walker.walked;
  const excused = excusedNodes(state);
  const onDisk = evaluateGate(readSpecFolder(root, policy.specDir, state.id), excused);
  try {
    const work = await readWork(walker);
    const pushedFindings = work.spec && evaluateGate(work.spec, excused).findings;
    return { ...onDisk, pushed: work.pushed, pushedFindings, ...(await readUnpushed(walker, work, root)) };
  } catch (error) {
    return { ...onDisk, unpushed: `it is not known what has been pushed: ${errorText(error)}` };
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
