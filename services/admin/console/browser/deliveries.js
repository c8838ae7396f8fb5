import { post } from './api.js';
import { button, byId, h, link, show } from './dom.js';
import { act, confirmed } from './feedback.js';
import { ago, capitalized, count } from './words.js';

async function drop({ id, heading, excerpt }) {
  const warning = h('p', `${heading} will never reach the agent.`);
  if (await confirmed('Drop this message?', 'Drop', warning, h('p.excerpt', excerpt)))
    return post('/deliveries/drop', { id });
}

function card(delivery) {
  const { id, heading, excerpt, explanation, attempts, lastError, acceptedAt } = delivery;
  const [badge, verb] =
    delivery.state === 'waiting'
      ? [h('span.badge.warn', 'waiting'), 'release']
      : [h('span.badge.bad', delivery.state.replace('-', ' ')), 'retry'];
  return h(
    'li.card',
    h('div.row', link(delivery.link, heading), badge),
    excerpt && h('p.excerpt', excerpt),
    h(
      'p.facts',
      h('span', capitalized(explanation)),
      attempts > 0 && h('span', count(attempts, 'attempt')),
      ago(acceptedAt),
    ),
    lastError && h('code.problem', lastError),
    h(
      'div.buttons',
      button(capitalized(verb), id, () => act(() => post(`/deliveries/${verb}`, { id }))),
      button('Drop…', id, () => act(() => drop(delivery))),
    ),
  );
}

export function showDeliveries(deliveries) {
  byId('undelivered').hidden = deliveries.length === 0;
  show(byId('deliveries'), deliveries.map(card));
}
