import { get } from './api.js';
import { showAttention } from './attention.js';
import { byId, h, show } from './dom.js';
import { showItem, switchItem } from './item.js';
import { keepLive, updateNow } from './live.js';
import { selectedRef } from './selection.js';
import { showSessions } from './session-list.js';
import { keepUsageLive } from './usage.js';

let known = { sessions: [], deliveries: [] };

async function update() {
  try {
    const [sessions, attention, status, deliveries] = await Promise.all([
      get('/sessions'),
      get('/attention'),
      get('/status'),
      selectedRef() ? get('/deliveries') : [],
    ]);
    known = { sessions, deliveries };
    showAttention(attention, status, sessions);
    showSessions(sessions);
    showItem(sessions, deliveries);
    show(byId('connection'), h('span.badge.good', 'live'));
    show(byId('outage'));
  } catch (error) {
    show(byId('connection'), h('span.badge.bad', 'offline'));
    show(byId('outage'), `${error.message}. What you see may be out of date; this page keeps trying.`);
  }
}

addEventListener('popstate', () => {
  switchItem();
  showSessions(known.sessions);
  showItem(known.sessions, known.deliveries);
  scrollTo(0, 0);
  updateNow();
});

switchItem();
keepLive(2000, update);
keepUsageLive();
