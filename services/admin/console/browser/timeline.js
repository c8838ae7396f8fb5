import { byId, h, link, show } from './dom.js';
import { ago, withCode } from './words.js';

const TONES = { warning: 'warn', error: 'bad' };

function step({ at, level, text, link: url }) {
  // A step may end in its raw fields, as "(name: value, …)".
  const [, sentence = text, fields] = /^(.*?\.) \((\w+: .*)\)$/s.exec(text) ?? [];
  const words = h('span', sentence, url && [' ', link(url, 'comment')], fields && h('span.quiet', fields));
  return h(`li.${TONES[level] ?? 'plain'}`, words, ago(at));
}

export function showTimeline({ summary, next = [], steps = [] }) {
  show(byId('advice'), withCode([summary, ...next].join('\n')));
  show(byId('timeline'), steps.map(step).reverse());
}
