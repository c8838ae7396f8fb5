import { randomUUID } from 'node:crypto';
import { mkdir } from 'node:fs/promises';
import type { Harness, Invocation } from '../../../libs/agents/harness.ts';
import type { Agent } from '../../../libs/domain/session-state.ts';
import { errorText } from '../../../libs/runtime/error-text.ts';
import { newSecret } from '../../../libs/runtime/secret-file.ts';
import { keys } from '../../../libs/store/keys.ts';
import { hashToken } from '../../../libs/store/session-tokens.ts';
import { awaitSlot } from '../capacity/slot.ts';
import { probe } from '../tmux/probe.ts';
import { type NewSession, newSession } from '../tmux/sessions.ts';
import type { Next, Visit } from '../visit.ts';
import { fixNextBatch, newId, renderBatch } from './batch.ts';
import { claimName } from './claim-name.ts';
import { fail } from './fail.ts';
import { hold } from './hold.ts';
import { settleOccupant } from './occupant.ts';
import { releaseAgent } from './release-agent.ts';
import { isFork, prepareDirectory, trustDirectories } from './workplace.ts';

/** Starts the agent, or finds that it is running. Later visits judge whether it stayed up. */
export async function spawn(visit: Visit, harness: Harness): Promise<Next> {
  const { runner, state } = visit;
  const { slug, tmuxName, occupant } = await claimName(visit);
  Object.assign(state, { slug, tmuxName });
  if (occupant.state === 'unknown') return fail(visit, 'spawn', occupant.error);
  if (occupant.state === 'absent' && !occupant.hasServer && !runner.mayStartServer) return hold(visit, 'tmux-away');
  const next = occupant.state === 'absent' ? undefined : await settleOccupant(visit, tmuxName, occupant);
  if (next) return next;
  if (!visit.needsAgent) {
    visit.setActivity('dead');
    return 'revisit';
  }

  const queued = await awaitSlot(visit);
  if (queued) return queued;
  visit.setActivity('starting');
  const directory = await prepareDirectory(visit, slug);
  if ('error' in directory) return fail(visit, 'checkout', directory.error);
  state.cwd = directory.cwd;
  // A clone can take minutes, in which a stop may have come.
  const latest = await runner.store.records.get(visit.itemId);
  if (latest?.generation !== state.generation || latest.session?.status === 'closed') return 'revisit';
  return launch(visit, harness, tmuxName, directory.cwd);
}

async function launch(visit: Visit, harness: Harness, tmuxName: string, cwd: string): Promise<Next> {
  const { runner, state, itemId } = visit;
  const { environment } = runner;
  const mayResume = harness.canResume && visit.routing.tmux.resumeOnRespawn && !state.resumeFailed;
  const resumed = mayResume ? state.conversationId : undefined;
  const mode = resumed ? 'resume' : 'fresh';
  const conversationId = resumed ?? randomUUID();
  const [epoch, token] = [newId(), newSecret()];
  const tokenHash = hashToken(token);
  const trusted = await trustDirectories(visit, harness, cwd);
  const agent: Agent = {
    epoch,
    mode,
    phase: 'intended',
    startedAt: Date.now(),
    conversationId,
    briefed: mode === 'resume',
    tokenHash,
  };
  state.agent = agent;
  const batch = fixNextBatch(visit, agent.briefed, 'argv');

  let invocation: Invocation;
  try {
    const runFolder = environment.runFolder(epoch);
    await mkdir(runFolder, { recursive: true, mode: 0o700 });
    const prompt = await renderBatch(visit, harness, batch);
    invocation = await harness.invoke({ mode, conversationId, prompt, cwd, runFolder, trusted, isFork: isFork(visit) });
  } catch (error) {
    return failLaunch(visit, errorText(error));
  }
  batch.via = invocation.promptVia;
  const isPromptIn = batch.via === 'argv';
  visit.transaction.add('HSET', keys.tokens, tokenHash, itemId);
  await visit.save();

  const session: NewSession = {
    name: tmuxName,
    marks: {
      owner: itemId,
      epoch,
      tokenHash,
      seq: isPromptIn ? batch.seq : batch.seq - 1,
      batch: isPromptIn ? batch.id : '',
    },
    argv: environment.wrap(invocation.argv, cwd),
    env: { ...environment.variables(visit.ref, token), ...invocation.env },
  };
  let result = await newSession(runner.tmux, session);
  if (result.outcome === 'refused') {
    const occupant = await probe(runner, tmuxName);
    // The error may be that of a hook in the user's tmux.conf.
    if ('pane' in occupant && occupant.pane.epoch === epoch) return 'revisit';
    const isDuplicate = result.error.startsWith('duplicate session');
    if (isDuplicate && 'pane' in occupant) {
      // Whoever holds the name is not this run. The next visit adopts, refuses or clears it.
      releaseAgent(visit);
      state.batch = undefined;
      return 'revisit';
    }
    if (isDuplicate && occupant.state === 'absent') result = await newSession(runner.tmux, session);
  }
  if (result.outcome === 'refused') return failLaunch(visit, `tmux refused the session: ${result.error}`);
  if (result.outcome === 'no-server') return 'revisit';
  // Without an answer the session may exist, so the intent stays for the next probe to settle.
  if (result.outcome === 'unknown') return fail(visit, 'spawn', result.error);
  agent.phase = 'launched';
  return 'revisit';
}

function failLaunch(visit: Visit, error: string): Next {
  releaseAgent(visit);
  visit.state.batch = undefined;
  return fail(visit, 'spawn', error);
}
