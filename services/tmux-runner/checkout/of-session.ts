import { createHash } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import pLimit, { type LimitFunction } from 'p-limit';
import { settingsFor } from '../../../libs/config/settings.ts';
import { hasOpenSession } from '../../../libs/domain/record.ts';
import { fitsRequest } from '../../../libs/domain/request.ts';
import type { Lasting } from '../../../libs/domain/session-state.ts';
import type { WorkItem } from '../../../libs/domain/work-item.ts';
import { auditEvent } from '../../../libs/event-log/audit-event.ts';
import type { Machine } from '../../../libs/machine/machine.ts';
import type { Connected } from '../../../libs/platform/connect.ts';
import { formatRef, refSlug } from '../../../libs/platform/refs.ts';
import { GATEWAY_URL } from '../../../libs/sandbox/gateway/policy.ts';
import type { Grant } from '../../../libs/sandbox/types.ts';
import { errorText } from '../../../libs/text/error-text.ts';
import { maskingObscures } from '../../../libs/text/mask-secrets.ts';
import type { Caller } from '../gateway/routes.ts';
import { withRun } from '../gateway/runs.ts';
import type { Runner } from '../runner.ts';
import { machineIn, type Whose } from '../session/confine.ts';
import { maskFor } from '../session/mask.ts';
import { type Checkouts, createCheckouts, type Owner } from './checkouts.ts';
import type { WorkflowVerdict } from './job.ts';
import { workspaceRootOf } from './workspace.ts';

const TIDY_MS = 3_600_000;

/** Tidies at once, after each removal, and every hour. */
export function openCheckouts(context: Connected, machine: Machine): Checkouts & { stop(): void } {
  const { routing } = context.config();
  const [root, timeoutMs] = [workspaceRootOf(context.config()), routing.dispatchTimeoutSeconds * 1000];
  const checkouts = createCheckouts(
    machine,
    { ...routing.workspace, root, timeoutMs },
    (code) => context.platforms.codeHost(code).git,
  );
  const alone = pLimit(1);
  // Clones from a platform that hangs must not take another's turns.
  const turns = new Map<string, LimitFunction>();
  function turnsOf({ provider }: { provider: string }): LimitFunction {
    const limit = turns.get(provider) ?? pLimit(routing.maxConcurrentDispatches);
    turns.set(provider, limit);
    return limit;
  }

  async function tidyNow(): Promise<void> {
    for (const { id, ref, reason } of await checkouts.tidy(Date.now())) {
      await context.audit.alone(auditEvent('workspace.expired', { work_item: ref, set_aside: id, reason }));
    }
  }
  function tidy(): void {
    if (alone.pendingCount === 0)
      alone(tidyNow).catch((error) => context.log.warn(`cannot tidy ${root}: ${errorText(error)}`));
  }
  tidy();
  const timer = setInterval(tidy, TIDY_MS).unref();
  return {
    ...checkouts,
    prepare: (owner) => turnsOf(owner.request)(() => checkouts.prepare(owner)),
    remove: (owner, path, options) => checkouts.remove(owner, path, options).finally(tidy),
    stop: () => clearInterval(timer),
  };
}

/** A pull request whose head we have not seen counts as a fork. */
export function isFork({ kind, head }: WorkItem): boolean {
  return kind === 'pull' && (head?.fromFork ?? true);
}

/** For work on a checkout outside a pass. */
export function whoseIs(runner: Runner, itemId: string, item: WorkItem): Whose {
  return { runner, itemId, settings: settingsFor(runner.config(), item) };
}

export async function ownerOf(whose: Whose, item: WorkItem, home: Lasting['home']): Promise<Owner> {
  const existing = home.checkout ?? (home.cwd ? await whose.runner.checkouts.recognize(home.cwd) : undefined);
  const pull = item.kind === 'pull' ? { branch: item.head?.branch, fromFork: isFork(item) } : undefined;
  const { strategy, cloneProtocol, setup, teardown } = whose.settings.workspace;
  return {
    settings: { strategy, cloneProtocol, setup, teardown },
    request: {
      ...item.code,
      ref: formatRef(item),
      number: item.number,
      slug: home.slug ?? refSlug(item),
      pull,
      existing,
    },
    askForWorkflows: (change) => askForWorkflows(whose, change),
    confinement: {
      isEnabled: whose.settings.sandbox.enabled,
      originUrl: `${GATEWAY_URL}/git/origin.git`,
      machineIn: (cwd, grant) => machineIn(whose, cwd, grant),
      asAgent: (cwd, grant, use) => withRun(whose, cwd, (run) => use(machineIn(whose, cwd, run, grant))),
    },
  };
}

/** A person's word holds for that very change, so a push that a crash cut short can be repeated. */
async function askForWorkflows(whose: Whose, change: string): Promise<WorkflowVerdict> {
  const { store, lanes } = whose.runner;
  const record = await store.records.get(whose.itemId);
  if (!whose.settings.approvals.enabled || !hasOpenSession(record)) return 'nobody-to-ask';
  const digest = createHash('sha256').update(change).digest('hex');
  if (record.session.approvals?.standing.some((each) => each.digest === digest)) return 'allowed';
  const text = maskFor(whose)(change);
  if (!fitsRequest({ kind: 'workflow', text }) || maskingObscures(change)) return 'cannot-show';
  const outcome = { kind: 'asked', digest, asked: { kind: 'workflow', text } } as const;
  const event = { type: 'outcome', generation: record.generation, outcome } as const;
  await store.write((transaction) => lanes.inbox.append(transaction, whose.itemId, event));
  return 'asked';
}

/** What git needs in a sandbox that works in the session's folder. */
export async function gitGrant(whose: Whose, item: WorkItem, home: Lasting['home']): Promise<Grant> {
  return whose.runner.checkouts.grantFor(await ownerOf(whose, item, home));
}

export async function gitRoute(
  runner: Runner,
  { itemId, purpose }: Caller,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const [record, state] = await Promise.all([runner.store.records.get(itemId), runner.store.sessions.get(itemId)]);
  if (!record) throw new Error('this work item is not known any more');
  const owner = await ownerOf(whoseIs(runner, itemId, record.item), record.item, state?.home ?? {});
  await runner.checkouts.serve(owner, purpose === 'agent' || purpose === 'shell', request, response);
}
