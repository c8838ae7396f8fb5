import { byId, h, show } from './dom.js';
import { itemLink } from './selection.js';
import { capitalized, count, shortRef, withCode } from './words.js';

const KINDS = {
  dialog: ['Dialog open', 'warn'],
  'awaiting-input': ['Question', 'warn'],
  'given-up': ['Given up', 'bad'],
  'runner-away': ['Runner away', 'bad'],
  dead: ['Agent died', 'bad'],
  stalled: ['Stalled', 'bad'],
  'turn-failed': ['Turn failed', 'bad'],
  'over-budget': ['Over budget', 'warn'],
  'at-capacity': ['Queued', 'warn'],
  'usage-limit': ['Usage limit', 'warn'],
  'long-hold': ['Long wait', 'warn'],
  'armed-without-session': ['Not started', 'warn'],
  'session-paused': ['Paused', 'warn'],
  'recent-error': ['Error', 'bad'],
};

function need(subject, label, tone, detail) {
  return h(
    `li.card.need.${tone}`,
    h('div.row', h('h3', subject), h('span.badge', label)),
    h('p.quiet', withCode(capitalized(detail))),
  );
}

function serviceNeeds({ services, warnings }) {
  const down = services.filter(({ state }) => state === 'not-running' || state === 'unhealthy');
  return [
    ...down.map(({ name, state, detail }) =>
      need(name, capitalized(state.replace('-', ' ')), 'bad', detail ?? '`the-loop start` revives it.'),
    ),
    ...warnings.map((warning) => need('the-loop', 'Warning', 'warn', warning)),
  ];
}

export function showAttention(rows, status, sessions) {
  const titles = new Map(sessions.map(({ ref, title }) => [ref, title]));
  const card = ({ workItem, kind, detail }) => {
    const [label, tone] = KINDS[kind] ?? [kind, 'warn'];
    const subject = workItem && itemLink(workItem, titles.get(workItem), ' ', h('span.quiet', shortRef(workItem)));
    return need(subject || 'the-loop', label, tone, detail);
  };
  // Errors are history, and often mended already, so they must not bury what still waits for someone.
  const errors = rows.filter(({ kind }) => kind === 'recent-error');
  byId('errors').hidden = errors.length === 0;
  show(byId('error-count'), count(errors.length, 'recent error'));
  show(byId('error-list'), errors.map(card));

  const needs = [...serviceNeeds(status), ...rows.filter(({ kind }) => kind !== 'recent-error').map(card)];
  show(byId('attention'), needs.length > 0 ? needs : h('li.card.empty', 'Nothing needs you.'));
  document.title = needs.length > 0 ? `(${needs.length}) the-loop` : 'the-loop';
}
