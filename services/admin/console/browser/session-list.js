import { button, byId, h, link, show } from './dom.js';
import { act } from './feedback.js';
import { itemLink, selectedRef } from './selection.js';
import { ago, count, shortRef } from './words.js';

const TONES = {
  working: 'busy',
  starting: 'busy',
  idle: 'good',
  waiting: 'warn',
  paused: 'warn',
  'usage-limited': 'warn',
  dead: 'bad',
};

export function stateBadge({ status, state }) {
  const name = status === 'active' ? state : status;
  return h(`span.badge.${TONES[name] ?? 'plain'}`, name.replace('-', ' '));
}

function tokens({ inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens }) {
  const total = inputTokens + outputTokens + cacheReadTokens + cacheWriteTokens;
  return total > 0 && `${total.toLocaleString('en', { notation: 'compact' })} tokens`;
}

/** Each gives one short fact about a session, or nothing. */
const FACTS = [
  ({ url, ref }) => link(url, shortRef(ref)),
  ({ harness }) => harness,
  ({ process }) => process && `phase: ${process.phase}`,
  ({ process, status }) => status !== 'closed' && process?.waitingFor && h('b.warn', `awaits ${process.waitingFor}`),
  ({ queued, status }) => (queued > 0 ? h('b.warn', `${queued} queued`) : status !== 'closed' && 'nothing queued'),
  ({ givenUp }) => givenUp > 0 && h('b.bad', `${givenUp} given up`),
  ({ usage }) => tokens(usage),
  ({ usage }) => usage.costUsd !== undefined && `$${usage.costUsd.toFixed(2)}`,
  ({ lastEventAt, createdAt }) => ago(lastEventAt ?? createdAt),
];

export function facts(session) {
  const known = FACTS.map((fact) => fact(session)).filter(Boolean);
  return h(
    'p.facts',
    known.map((fact) => h('span', fact)),
  );
}

export const heldLine = ({ held }) => held && h('p.quiet', `Messages wait because ${held.explanation}.`);

export function attachLine({ attachCommand }) {
  if (!attachCommand) return undefined;
  const copy = async () => {
    await navigator.clipboard.writeText(attachCommand);
    return 'Copied.';
  };
  // Browsers offer no clipboard over plain HTTP to another machine; a click on the command selects it.
  return h(
    'div.attach',
    h('code', { title: attachCommand }, attachCommand),
    navigator.clipboard && button('Copy', attachCommand, () => act(copy)),
  );
}

function card(session) {
  return h(
    'li.card.session',
    session.ref === selectedRef() && { ariaCurrent: 'true' },
    h('div.row', h('h3', itemLink(session.ref, session.title || session.ref)), stateBadge(session)),
    facts(session),
    heldLine(session),
    session.status !== 'closed' && attachLine(session),
  );
}

export function showSessions(sessions) {
  const open = sessions.filter(({ status }) => status !== 'closed');
  const closed = sessions.filter(({ status }) => status === 'closed');
  const none = h('li.card.empty', 'No sessions. Label an issue and comment ', h('code', 'the-loop start'), ' on it.');
  show(byId('sessions'), open.length > 0 ? open.map(card) : none);
  byId('closed').hidden = closed.length === 0;
  show(byId('closed-count'), count(closed.length, 'closed session'));
  show(byId('closed-sessions'), closed.map(card));
}
