import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { isBeating } from '../../../libs/domain/heartbeat.ts';
import { diskProblem } from '../../../libs/runtime/disk.ts';
import { statePaths } from '../../../libs/runtime/state-paths.ts';
import { ownerOf } from '../checkout/of-session.ts';
import { mailboxOf, openMail, pasteBatch, readsLines, submitBatch } from '../delivery/send.ts';
import { confinementProblem } from '../gateway/runs.ts';
import type { Action, ActionKind, Observed, ResultOf } from '../lifecycle/step.ts';
import type { Pass } from '../runner.ts';
import { probe } from '../tmux/probe.ts';
import { clearSession, closeOnExit, endAgent, killSession, markPane, setSessionAside } from '../tmux/sessions.ts';
import { sandboxProblem } from './confine.ts';
import { claimName, prepareFolder, prepareRun, startAgent } from './launch.ts';
import { find, observe, readTraces } from './look.ts';

const ACTIONS: { [Kind in ActionKind]: (pass: Pass, action: Action<Kind>) => Promise<ResultOf<Kind>> } = {
  find,
  async observe(pass, action) {
    const sight = await observe(pass, action);
    if (sight.live && !action.agent.isConfined) sight.live.confinementProblem = await confinementProblem(pass);
    if (sight.live) sight.live.isDiskFull = isDiskFull(pass);
    return sight;
  },
  'claim-name': async (pass) => ({
    ...(await claimName(pass)),
    sandboxProblem: await sandboxProblem(pass),
    isDiskFull: isDiskFull(pass),
  }),
  async 'free-name'({ runner }, { tmuxName, pane, by }) {
    const freed = await (by === 'kill' ? killSession(runner.tmux, pane) : setSessionAside(runner.tmux, pane, tmuxName));
    return { after: await probe(runner, tmuxName), error: 'error' in freed ? freed.error : undefined };
  },
  'mark-pane': ({ runner, itemId }, { pane, epoch }) =>
    markPane(runner.tmux, pane, { owner: itemId, epoch, seq: 0, batch: '', tokenHash: '' }),
  'prepare-folder': prepareFolder,
  'prepare-run': prepareRun,
  'create-session': startAgent,
  async 'settle-pane'({ runner }, action) {
    if (action.closeOnExit) await closeOnExit(runner.tmux, action.live.pane);
    return { readsLines: action.askLineMode ? await readsLines(runner.machine, action.live.pane) : undefined };
  },
  paste: pasteBatch,
  'press-enter': submitBatch,
  'open-mail': openMail,
  'post-mail': async (pass, action) => mailboxOf(pass, action)?.post(action.text),
  'withdraw-mail': async (pass, action) => mailboxOf(pass, action)?.withdraw() ?? 'too-late',
  'answer-dialog': async ({ runner, driver }, { agent, dialog, ruling }) =>
    driver?.answerDialog?.(runner.environment.runFolder(agent.epoch), dialog.id, ruling, !!agent.isConfined),
  'end-agent': ({ runner, settings }, { ours }) => endAgent(runner, ours, settings.tmux.harnessKillGraceSeconds),
  async 'clear-away'(pass, { ours, session, remove: asked }) {
    const { runner, record, state } = pass;
    const cleared = ours && session === 'kill' ? await clearSession(runner.tmux, ours) : undefined;
    const mark = asked && !asked.force ? undefined : removalMark(pass, asked !== undefined);
    const remove = mark && existsSync(mark) ? undefined : asked;
    const removal =
      remove &&
      (await runner.checkouts.remove(await ownerOf(pass, record.item, state.home), remove.checkout.path, remove));
    // A full disk must not keep a cleanup from finishing.
    if (mark && removal?.outcome !== 'failed') await mkdir(mark, { recursive: true }).catch(() => {});
    return { ...cleared, removal, traces: await readTraces(pass) };
  },
  async 'call-runner'({ runner: { store, lanes }, itemId }, { runner }) {
    const heartbeats = [...(await store.heartbeats.all()).values()];
    if (!heartbeats.some((beat) => beat.runner === runner && isBeating(beat, Date.now()))) return 'away';
    lanes.outbox(runner).waker.wake(itemId);
    return 'present';
  },
};

/** Does what a step asked for, and decides nothing. */
export async function carryOut<Kind extends ActionKind>(pass: Pass, action: Action<Kind>): Promise<Observed> {
  return { ...(action as Action), result: await ACTIONS[action.kind](pass, action) } as Observed;
}

function isDiskFull({ runner }: Pass): boolean {
  return diskProblem(statePaths(runner.config().state.root).sessions) !== undefined;
}

/** A cleanup or reset is carried out once, even if Redis is put back to before it. One that finds no checkout counts too. */
function removalMark({ runner, record, wanted }: Pass, isRemoving: boolean): string | undefined {
  const closing = record.removal?.closing;
  const request = closing?.cause ?? closing?.requestId;
  return request && (isRemoving || wanted.closing?.at === closing?.at)
    ? runner.environment.removalMark(request)
    : undefined;
}
