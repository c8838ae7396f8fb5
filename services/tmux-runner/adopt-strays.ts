import { randomUUID } from 'node:crypto';
import { readdir } from 'node:fs/promises';
import { settingsFor } from '../../libs/config/settings.ts';
import { ticketAnswerSchema } from '../../libs/domain/inbox/operator-events.ts';
import { workItemId } from '../../libs/domain/work-item.ts';
import { parseRef, refKey } from '../../libs/platform/refs.ts';
import { ask } from '../../libs/queue/ask.ts';
import { statePaths } from '../../libs/runtime/state-paths.ts';
import { ifUnreadable } from '../../libs/store/table.ts';
import type { Runner } from './runner.ts';
import { listAllPanes, type Pane } from './tmux/panes.ts';
import { quote } from './tmux/tmux.ts';

const INTERVAL_MS = 30_000;
const LOOKUP_WAIT_MS = 35_000;

/** Brings back the work items of live agents that Redis has forgotten, as after a lost volume or an old backup. */
export function adoptStrays(runner: Runner): { stop(): void } {
  /** Runs that need no second look-up. */
  const settled = new Set<string>();
  let isLooking = false;

  async function look(): Promise<void> {
    if (isLooking) return;
    isLooking = true;
    try {
      for (const pane of await findStrays(runner)) {
        if (!settled.has(pane.epoch) && (await adopt(runner, pane)) === 'never') settled.add(pane.epoch);
      }
    } catch (error) {
      runner.log.warn({ err: error }, 'cannot look for sessions to adopt');
    } finally {
      isLooking = false;
    }
  }

  const timer = setInterval(look, INTERVAL_MS);
  const stopListening = runner.store.onReconnect(look);
  void look();
  return {
    stop(): void {
      clearInterval(timer);
      stopListening();
    },
  };
}

async function findStrays({ config, tmux, store }: Runner): Promise<Pane[]> {
  // A run's folder proves that its pane is ours, and not that of another installation on the same server.
  const epochs = (await readdir(statePaths(config().state.root).sessions)).filter((name) => !name.startsWith('.'));
  const listing = epochs.length > 0 ? await listAllPanes(tmux) : undefined;
  if (listing?.outcome !== 'listed') return [];
  const live = listing.panes.filter(({ dead, owner, epoch }) => !dead && owner && epochs.includes(epoch));
  const records = await Promise.all(live.map(({ owner }) => store.records.get(owner).catch(ifUnreadable(null))));
  return live.filter((_pane, index) => {
    const record = records[index];
    return record !== null && !record?.session && !record?.control && record?.resetAt === undefined;
  });
}

async function adopt(
  { config, tmux, store, lanes, log, name }: Runner,
  pane: Pane,
): Promise<'asked' | 'later' | 'never'> {
  const target = `-t ${quote(pane.id)}`;
  // Where a confined agent stands is its own choice, and must not become the folder that its next run may write.
  const format = quote('#{session_name}\n#{?#{@cwd},#{@cwd},#{pane_current_path}}\n#{@harness}\n#{@conversation}');
  const described = await tmux.run(`show-environment ${target} THE_LOOP_WORK_ITEM ; list-panes ${target} -F ${format}`);
  if (described.outcome === 'refused') return 'never';
  if (described.outcome !== 'ok') return 'later';
  const [variable = '', tmuxName = '', cwd = '', harness, conversationId = ''] = described.lines;
  const ref = parseRef(variable.slice(variable.indexOf('=') + 1), config());

  const found = await ask(store, {
    ...{ lane: lanes.lookups, key: refKey(ref), answer: ticketAnswerSchema, waitMs: LOOKUP_WAIT_MS },
    payload: (requestId) => ({ kind: 'ticket' as const, ref, requestId }),
  });
  if (!found || 'error' in found) {
    log.warn({ tmuxName }, `cannot adopt a live session: ${found?.error ?? 'the ingest service has not answered'}`);
    return found?.isPermanent ? 'never' : 'later';
  }
  if (workItemId(found.item) !== pane.owner || !found.ticket.open) return 'never';

  const [actor, at] = ['the-loop', Date.now()];
  const importing = store.transaction();
  lanes.inbox.append(importing, pane.owner, {
    type: 'operator',
    requestId: randomUUID(),
    actor,
    at,
    found,
    action: {
      verb: 'import',
      control: { command: 'start', source: 'cli', actor, at },
      session: {
        harness: harness || settingsFor(config(), found.item).defaultHarness,
        runner: name,
        paused: false,
        adopt: { tmuxName, cwd, conversationId },
      },
      pulls: [],
      wasForgotten: true,
    },
  });
  await importing.commit();
  return 'asked';
}
