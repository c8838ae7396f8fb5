import { post } from './api.js';
import { button, h } from './dom.js';
import { act, confirmed } from './feedback.js';
import { shortRef } from './words.js';

async function stop(ref) {
  const warning = h('p', 'Its agent ends, and messages that still wait are not delivered.');
  if (await confirmed(`Stop ${shortRef(ref)}?`, 'Stop', warning))
    return post('/sessions/control', { ref, verb: 'stop' });
}

async function reset(ref) {
  const losses = await post('/sessions/reset', { ref, dryRun: true });
  const warning = h('p', 'the-loop forgets this work item. That cannot be undone.');
  if (await confirmed(`Reset ${shortRef(ref)}?`, 'Reset', warning, h('pre', losses)))
    return post('/sessions/reset', { ref });
}

/** `status` is undefined for a work item with no session. */
export function controls(ref, status = 'closed') {
  const offer = (label, action) => button(label, ref, () => act(() => action(ref)));
  const command = (verb) => () => post('/sessions/control', { ref, verb });
  return [
    (status === 'closed' || status === 'dead') && offer('Start', command('start')),
    status === 'active' && offer('Pause', command('pause')),
    status === 'paused' && offer('Resume', command('resume')),
    status !== 'closed' && offer('Stop…', stop),
    offer('Reset…', reset),
  ];
}
