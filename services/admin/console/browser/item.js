import { get } from './api.js';
import { controls } from './controls.js';
import { showDeliveries } from './deliveries.js';
import { byId, h, show } from './dom.js';
import { keepLive } from './live.js';
import { restoreDraft } from './reply-box.js';
import { itemLink, selectedRef } from './selection.js';
import { attachLine, facts, heldLine, stateBadge } from './session-list.js';
import { showTimeline } from './timeline.js';
import { shortRef } from './words.js';

function showScreen(text) {
  const screen = byId('screen');
  const isAtEnd = screen.scrollHeight - screen.scrollTop - screen.clientHeight < 4;
  show(screen, text);
  if (isAtEnd) screen.scrollTop = screen.scrollHeight;
}

/** Keeps one part of the open work item fresh. An answer about one that has since been left is discarded. */
function follow(pauseMs, read, render) {
  keepLive(pauseMs, async () => {
    const ref = selectedRef();
    if (!ref) return;
    const answer = await read(ref);
    if (ref === selectedRef()) render(answer);
  });
}

const readScreen = (ref) =>
  get('/sessions/screen', { ref }).then(
    ({ lines }) => (lines ? lines.join('\n').trimEnd() : 'There is no pane.'),
    (error) => `No view of the pane: ${error.message}`,
  );

const readTimeline = (target) => get('/explain', { target }).catch((error) => ({ summary: error.message }));

follow(1500, readScreen, showScreen);
follow(4000, readTimeline, showTimeline);

/** Clears what belonged to the work item that was open before. */
export function switchItem() {
  restoreDraft();
  showScreen('');
  showTimeline({ summary: '' });
}

export function showItem(sessions, deliveries) {
  const ref = selectedRef();
  byId('item').hidden = !ref;
  if (!ref) return;
  const session = sessions.find((each) => each.ref === ref);
  show(
    byId('item-head'),
    itemLink(undefined, '← All sessions'),
    h('div.row', h('h3', session?.title || shortRef(ref)), session && stateBadge(session)),
    session ? [facts(session), heldLine(session), attachLine(session)] : h('p.quiet', 'It has no session.'),
  );
  show(byId('controls'), controls(ref, session?.status));
  byId('terminal').hidden = !session;
  // A draft stays in sight even if the session ends under it.
  byId('reply').hidden = (!session || session.status === 'closed') && !byId('reply-text').value;
  showDeliveries(deliveries.filter(({ workItem }) => workItem === ref));
}
