import { get } from './api.js';
import { byId, h, show } from './dom.js';
import { keepLive } from './live.js';
import { itemLink } from './selection.js';
import { count, shortRef } from './words.js';

const MOST_ROWS = 30;

function line(name, { tokens, turns, costUsd }) {
  const figures = [turns.toLocaleString(), tokens.toLocaleString(), costUsd ? `$${costUsd.toFixed(2)}` : '–'];
  return h(
    'tr',
    h('th', { scope: 'row' }, name),
    figures.map((figure) => h('td', figure)),
  );
}

async function update() {
  // The rest of the page reports an outage.
  const report = await get('/usage', { by: byId('usage-by').value }).catch(() => undefined);
  if (!report) return;
  const { by, rows, total } = report;
  byId('usage').hidden = rows.length === 0;
  const nameOf = ({ name }) => (by === 'item' ? itemLink(name, shortRef(name)) : name);
  const unlisted = rows.length > MOST_ROWS ? `, with ${count(rows.length - MOST_ROWS, 'smaller row')}` : '';
  show(
    byId('usage-rows'),
    rows.slice(0, MOST_ROWS).map((row) => line(nameOf(row), row)),
  );
  show(byId('usage-total'), line(`Total${unlisted}`, total));
}

export function keepUsageLive() {
  byId('usage-by').onchange = keepLive(5000, update);
}
