import type { ThreadEntry } from '../../../libs/domain/message.ts';
import type { Refusal } from '../../../libs/domain/notice.ts';
import { type Control, type ControlCommand, lastWritten } from '../../../libs/domain/record.ts';
import type { Decision } from './decision.ts';
import { isStale, spawnRefusal } from './ordering.ts';
import { step, whenWalking } from './process/walking.ts';
import { send } from './send.ts';
import {
  beginSession,
  closeSession,
  pauseSession,
  resumeSession,
  startMessage,
  type Trigger,
} from './session-changes.ts';

type CommandEffect = 'spawned' | 'running' | 'resumed' | 'paused' | 'stopped' | 'cleaned' | 'noop';

export type CommandResult = { effect: CommandEffect } | { effect: 'rejected'; reason: Refusal };

export interface Command extends Control {
  command: ControlCommand;
}

/** Commands are state: the newest one wins, in whatever order they arrive. */
export function applyCommand(
  decision: Decision,
  command: Command,
  trigger: Trigger,
  said?: ThreadEntry,
): CommandResult {
  const result: CommandResult = isStale(decision.record, command)
    ? { effect: 'rejected', reason: 'stale' }
    : run(decision, command.command, trigger, said);
  const fields = { command: command.command, command_source: command.source, actor: command.actor };
  if (result.effect === 'rejected') {
    decision.log('control.rejected', { ...fields, reason: result.reason });
    if (result.reason === 'nothing-to-resume') {
      // It undoes no stop, but outdates older commands: a late start and pause must not leave the item paused.
      const { at, commentId } = command;
      decision.record.control = { ...(decision.record.control ?? command), at, commentId };
    }
  } else {
    const written = lastWritten(decision.record.control);
    decision.record.control = command.source === 'cli' ? { ...command, written } : command;
    decision.log('control.command', { ...fields, effect: result.effect });
  }
  return result;
}

function run(decision: Decision, command: ControlCommand, trigger: Trigger, said?: ThreadEntry): CommandResult {
  const session = decision.openSession;
  switch (command) {
    case 'start': {
      if (!session) {
        const reason = spawnRefusal(decision, trigger);
        if (reason) return { effect: 'rejected', reason };
        beginSession(decision, trigger, said);
        return { effect: 'spawned' };
      }
      const wasPaused = session.status === 'paused';
      if (wasPaused) resumeSession(decision, session);
      // The agent may have died or never come up. If it is running, this delivers nothing.
      send(decision, session, startMessage(trigger));
      return { effect: wasPaused ? 'resumed' : 'running' };
    }
    case 'pause':
      if (session?.status !== 'active') return { effect: 'noop' };
      pauseSession(decision, session);
      return { effect: 'paused' };
    case 'resume':
      if (!session) return { effect: 'rejected', reason: 'nothing-to-resume' };
      // Still stored, so that a pause written earlier but arriving later is refused.
      if (session.status !== 'paused') return { effect: 'noop' };
      resumeSession(decision, session);
      return { effect: 'resumed' };
    case 'stop':
      if (!session) return { effect: 'noop' };
      closeSession(decision, session, { reason: 'stop' });
      return { effect: 'stopped' };
    case 'cleanup':
      if (!decision.record.session) return { effect: 'noop' };
      closeSession(decision, decision.record.session, {
        reason: 'cleanup',
        tmux: 'kill',
        checkout: 'remove',
        cause: trigger.comment?.url,
      });
      whenWalking(decision, (walked) => step(decision, walked, { type: 'cleanup', at: decision.circumstances.now }));
      return { effect: 'cleaned' };
  }
}
