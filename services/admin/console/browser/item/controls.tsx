import type { VNode } from 'preact';
import type { SessionView } from '../../../../../libs/api/session-view.ts';
import type { ControlCommand } from '../../../../../libs/domain/record.ts';
import { Action, confirmed } from '../actions.tsx';
import { post } from '../api.ts';

/** Every button keeps its place in every state, so a second click cannot land on the opposite of the first. */
export function Controls({ workItem: ref, session }: { workItem: string; session: SessionView | undefined }): VNode {
  const { status = 'closed', state } = session ?? {};
  const command = (verb: ControlCommand) => (): Promise<string> => post('/sessions/control', { ref, verb });
  async function stop(): Promise<string | false> {
    const warning = <p>Its agent ends, and messages that still wait are not delivered.</p>;
    return (await confirmed(`Stop ${ref}?`, 'Stop', warning)) && command('stop')();
  }
  async function reset(): Promise<string | false> {
    const losses = await post('/sessions/reset', { ref, dryRun: true });
    const warning = (
      <>
        <p>the-loop forgets this work item. That cannot be undone.</p>
        <pre class="block">{losses}</pre>
      </>
    );
    return (await confirmed(`Reset ${ref}?`, 'Reset', warning)) && post('/sessions/reset', { ref });
  }
  return (
    <div id="controls" class="buttons">
      <Action act={command('start')} isOff={status !== 'closed' && status !== 'dead'}>
        Start
      </Action>
      <Action act={command('pause')} isOff={status !== 'active'}>
        Pause
      </Action>
      <Action act={command('resume')} isOff={status !== 'paused'}>
        Resume
      </Action>
      <Action
        act={() => post('/sessions/interrupt', { ref })}
        isOff={status === 'closed' || (state !== 'working' && state !== 'waiting')}
      >
        Interrupt
      </Action>
      <Action act={stop} isOff={status === 'closed'}>
        Stop…
      </Action>
      <Action act={reset}>Reset…</Action>
    </div>
  );
}
