import { byId, h, link, show } from './dom.js';
import { ago, withCode } from './words.js';

const TONES = { warning: 'warn', error: 'bad' };

function step({ at, level, text, link: url }) {
  return h(`li.${TONES[level] ?? 'plain'}`, h('span', text, url && ' ', url && link(url, 'comment')), ago(at));
}

export function showTimeline({ summary, next = [], steps = [] }) {
  show(byId('advice'), withCode([summary, ...next].join('\n')));
  show(byId('timeline'), steps.map(step).reverse());
}
