import type { VNode } from 'preact';
import type { DeliveryView } from '../../../../libs/api/diagnosis.ts';
import { counted } from '../../../../libs/text/figures.ts';
import { Action, confirmed } from './actions.tsx';
import { post } from './api.ts';
import { Ago, Badge, capitalized, Outward } from './parts.tsx';

function quoted({ id, heading, excerpt }: DeliveryView): VNode {
  return (
    <p key={id} class="said quote">
      {excerpt || heading}
    </p>
  );
}

/** In the order in which they would arrive. */
export function Deliveries({ deliveries }: { deliveries: DeliveryView[] }): VNode {
  return (
    <ul class="deliveries">
      {deliveries.map((delivery, at) => (
        <Delivery
          key={delivery.id}
          delivery={delivery}
          ahead={deliveries.slice(0, at).filter(({ state }) => state === 'waiting')}
        />
      ))}
    </ul>
  );
}

/** Only these give way to a release. */
const PASSABLE = ['paused', 'retry', 'receipt'];

function Delivery({ delivery, ahead }: { delivery: DeliveryView; ahead: DeliveryView[] }): VNode {
  const {
    id,
    workItem,
    state,
    reason,
    heading,
    excerpt,
    explanation,
    attempts,
    lastError,
    acceptedAt,
    isSessionClosed,
  } = delivery;
  const target = { id, ref: workItem || undefined };
  async function release(): Promise<string | false> {
    const warning = (
      <>
        <p>Messages keep their order, so releasing this one first sends what waits ahead of it:</p>
        {ahead.map(quoted)}
      </>
    );
    const isMeant =
      ahead.length === 0 ||
      (await confirmed(`Release ${ahead.length + 1} messages?`, `Release all ${ahead.length + 1}`, warning));
    return isMeant && post('/deliveries/release', target);
  }
  async function drop(): Promise<string | false> {
    const warning = (
      <>
        <p>It will never reach the agent.</p>
        {quoted(delivery)}
      </>
    );
    return (await confirmed('Drop this message?', 'Drop', warning)) && post('/deliveries/drop', target);
  }
  return (
    <li class="stack">
      <p class="facts">
        <Badge tone={state === 'waiting' ? 'warn' : 'bad'}>{state.replace('-', ' ')}</Badge>
        <Outward url={delivery.link}>{heading}</Outward>
        <span>{capitalized(explanation)}</span>
        {attempts > 0 && <span>{counted(attempts, 'attempt')}</span>}
        <Ago time={acceptedAt} />
      </p>
      {excerpt && <p class="said quote">{excerpt}</p>}
      {lastError && <code class="problem">{lastError}</code>}
      {isSessionClosed && (
        <p class="quiet">Its session is closed. Start a new one, which reads the ticket's comments.</p>
      )}
      <div class="buttons">
        {state === 'waiting' && PASSABLE.includes(reason) && (
          <Action act={release}>{ahead.length > 0 ? `Release with ${ahead.length} earlier…` : 'Release'}</Action>
        )}
        {state !== 'waiting' && !isSessionClosed && (
          <Action act={() => post('/deliveries/retry', target)}>Retry</Action>
        )}
        <Action act={drop}>Drop…</Action>
      </div>
    </li>
  );
}
