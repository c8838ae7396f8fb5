import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { NeedyItem } from '../../../../libs/api/console.ts';
import type { Attention } from '../../../../libs/api/diagnosis.ts';
import type { Status } from '../../../../libs/api/status.ts';
import { counted } from '../../../../libs/text/figures.ts';
import { Action } from './actions.tsx';
import { Link } from './address.tsx';
import { get, post } from './api.ts';
import { Deliveries } from './deliveries.tsx';
import { connection, useLoaded } from './live.ts';
import { Badge, capitalized, Empty, Pending, Sentence, shortRef, type Tone } from './parts.tsx';
import { Reply } from './reply.tsx';
import { OpenQuestion, Request } from './requests.tsx';
import { useShared } from './shared.ts';

const FIRST_SHOWN = 5;
const MOST_SHOWN = 200;
/** A wait grows long, and a service goes away, with no change to announce it. */
const RECHECK_MS = 10_000;

type Remedy = 'start' | 'resume' | 'allowance' | 'interrupt' | 'terminal' | 'timeline';

/** Requests, questions and messages bring their own forms. */
const KINDS: Partial<Record<Attention['kind'], [label: string, tone: Tone, ...remedies: Remedy[]]>> = {
  dialog: ['Dialog open', 'warn', 'terminal'],
  'runner-away': ['Runner away', 'bad', 'timeline'],
  dead: ['Agent died', 'bad', 'start', 'terminal'],
  stalled: ['Stalled', 'bad', 'interrupt', 'terminal'],
  'turn-failed': ['Turn failed', 'bad', 'terminal'],
  'over-budget': ['Over budget', 'warn', 'allowance'],
  'at-capacity': ['Queued', 'warn', 'timeline'],
  'usage-limit': ['Usage limit', 'warn', 'timeline'],
  'long-hold': ['Long wait', 'warn', 'timeline'],
  'armed-without-session': ['Not started', 'warn', 'start'],
  'session-paused': ['Paused', 'warn', 'resume'],
};

function remedyFor(remedy: Remedy, ref: string): VNode {
  const control = (verb: 'start' | 'resume') => (): Promise<string> => post('/sessions/control', { ref, verb });
  return {
    start: <Action act={control('start')}>Start</Action>,
    resume: <Action act={control('resume')}>Resume</Action>,
    allowance: <Action act={control('resume')}>Resume with a new allowance</Action>,
    interrupt: <Action act={() => post('/sessions/interrupt', { ref })}>Interrupt</Action>,
    terminal: <Link to={{ ref, tab: 'terminal' }}>See its terminal</Link>,
    timeline: <Link to={{ ref, tab: 'timeline' }}>See what to do</Link>,
  }[remedy];
}

function Need({ need: { workItem, kind, detail } }: { need: Attention }): VNode | null {
  const [label, tone = 'warn', ...remedies] = KINDS[kind] ?? [];
  if (!label) return null;
  return (
    <div class="buttons">
      <p class="facts grows">
        <Badge tone={tone}>{label}</Badge>
        <Sentence text={capitalized(detail)} />
      </p>
      {remedies.map((remedy) => remedyFor(remedy, workItem))}
    </div>
  );
}

function Needy({ item: { ref, title, needs, session, deliveries } }: { item: NeedyItem }): VNode {
  const unlisted = (session ? session.queued + session.givenUp : 0) - deliveries.length;
  return (
    <li class="card stack need">
      <h3>
        <Link to={{ ref }}>
          <bdi>{title || ref}</bdi>
        </Link>{' '}
        <span class="quiet">{session ? shortRef(session) : ref}</span>
      </h3>
      {session?.requests.map((request) => (
        <Request key={request.code} request={request} />
      ))}
      {session?.awaitingInput && <OpenQuestion session={session} />}
      {session?.awaitingInput && <Reply workItem={ref} verb="Answer" />}
      {needs.map((need) => (
        <Need key={need.kind} need={need} />
      ))}
      {deliveries.length > 0 && <Deliveries deliveries={deliveries} />}
      {unlisted > 0 && <Link to={{ ref }}>{counted(unlisted, 'more message')}</Link>}
      {session?.status === 'closed' && !needs.some(({ kind }) => kind === 'armed-without-session') && (
        <div class="buttons">{remedyFor('start', ref)}</div>
      )}
    </li>
  );
}

function troublesOf({ services, warnings }: Status): { label: string; tone: Tone; text: string }[] {
  const down = services.filter(({ state }) => state === 'not-running' || state === 'unhealthy');
  return [
    ...down.map(({ name, state, detail = '`the-loop start` revives it' }) => ({
      ...{ label: capitalized(state.replace('-', ' ')), tone: 'bad' as const },
      text: `${name}: ${detail}`,
    })),
    ...warnings.map((text) => ({ label: 'Warning', tone: 'warn' as const, text })),
  ];
}

export function NeedsYou(): VNode {
  const [limit, setLimit] = useState(FIRST_SHOWN);
  const needs = useLoaded(`${limit}`, () => get('/needs', { limit }), { follows: 'any', everyMs: RECHECK_MS });
  const status = useLoaded('', () => get('/status'), { everyMs: RECHECK_MS });
  const { items = [], more = 0, setAside = [], errors = [] } = needs.value ?? {};
  const troubles = status.value ? troublesOf(status.value) : [];
  const count = troubles.length + items.length + more + setAside.length;
  const isOffline = useShared(connection).state === 'offline';
  useEffect(() => {
    document.title = count > 0 ? `(${count}) the-loop` : 'the-loop';
    return () => {
      document.title = 'the-loop';
    };
  }, [count]);
  return (
    <section id="needs" class="stack" aria-labelledby="needs-title" tabIndex={-1}>
      <h2 id="needs-title">Needs you {count > 0 && <span class="quiet">{count}</span>}</h2>
      <Pending what="what needs you" loaded={needs.value && !needs.failure ? status : needs} />
      {count === 0 && needs.value && status.value && !needs.failure && !status.failure && (
        <Empty>{isOffline ? 'Unknown until the-loop answers again.' : 'Nothing needs you.'}</Empty>
      )}
      {count > 0 && (
        <ul>
          {troubles.map(({ label, tone, text }) => (
            <li key={text} class="card need facts">
              <Badge tone={tone}>{label}</Badge>
              <Sentence text={text} />
            </li>
          ))}
          {items.map((item) => (
            <Needy key={item.ref} item={item} />
          ))}
          {setAside.map((delivery) => (
            <li key={delivery.id} class="card stack need">
              <h3>
                {delivery.workItem ? <Link to={{ ref: delivery.workItem }}>{delivery.workItem}</Link> : 'the-loop'}
              </h3>
              <Deliveries deliveries={[delivery]} />
            </li>
          ))}
        </ul>
      )}
      {more > 0 && (
        <p class="buttons quiet">
          {counted(more, 'more work item')}.
          {limit < MOST_SHOWN && (
            <button type="button" onClick={() => setLimit(Math.min(limit + 20, MOST_SHOWN))}>
              Show more
            </button>
          )}
        </p>
      )}
      {/* Errors are history, and often mended already, so they must not bury what still waits for someone. */}
      {errors.length > 0 && (
        <details>
          <summary>{counted(errors.length, 'recent error')}</summary>
          <ul>
            {errors.map(({ workItem, detail }, at) => (
              <li key={at} class="facts">
                {workItem && <Link to={{ ref: workItem, tab: 'timeline' }}>{workItem}</Link>}
                <Sentence text={detail} />
              </li>
            ))}
          </ul>
        </details>
      )}
    </section>
  );
}
