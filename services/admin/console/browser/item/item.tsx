import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { SessionView } from '../../../../../libs/api/session-view.ts';
import { Link } from '../address.tsx';
import { get } from '../api.ts';
import { Deliveries } from '../deliveries.tsx';
import { useLoaded } from '../live.ts';
import { Badge, Empty, Outward, Pending, StateBadge, type Tone } from '../parts.tsx';
import { Reply } from '../reply.tsx';
import { OpenQuestion, Request } from '../requests.tsx';
import { Facts } from '../sessions.tsx';
import { Changes } from './changes.tsx';
import { Controls } from './controls.tsx';
import { Conversation } from './conversation.tsx';
import { Terminal } from './terminal.tsx';
import { Timeline } from './timeline.tsx';

const TABS = { conversation: Conversation, changes: Changes, terminal: Terminal, timeline: Timeline };
const PULL_TONES: Record<string, Tone> = { open: 'good', merged: 'busy' };
const STEP_MARKS: Record<string, string> = { completed: 'done', in_progress: 'now' };
const SHOWN_DELIVERIES = 50;

/** `named` is as it was typed. The service says which work item that is. */
export function WorkItem({ named, tab = '' }: { named: string; tab: string | undefined }): VNode {
  const loaded = useLoaded(named, () => get('/sessions/one', { ref: named }), { follows: 'any', everyMs: 30_000 });
  const session = loaded.value;
  const ref = session?.ref ?? named;
  const lacksSession = loaded.failure?.status === 404;
  const deliveries = useLoaded(ref, () => get('/deliveries', { ref }), { follows: ref }).value ?? [];
  const shown = Object.hasOwn(TABS, tab) ? (tab as keyof typeof TABS) : 'conversation';
  const Panel = TABS[shown];
  const title = session?.title || ref;
  useEffect(() => {
    document.title = `${title} · the-loop`;
    return () => {
      document.title = 'the-loop';
    };
  }, [title]);
  return (
    <article id="item" class="stack" tabIndex={-1}>
      <div id="item-head" class="stack">
        <div class="row">
          <h2>
            <bdi>{title}</bdi>
          </h2>
          {session && <StateBadge session={session} />}
        </div>
        {session && <Facts session={session} />}
        {session?.held && <p class="quiet">Messages wait because {session.held.explanation}.</p>}
        {lacksSession ? (
          <Empty>
            It has no session. Start one here, or comment <code>the-loop start</code> on its ticket.
          </Empty>
        ) : (
          <Pending what="this work item" loaded={loaded} />
        )}
      </div>
      {(session || lacksSession) && <Controls workItem={ref} session={session} />}
      {session && (session.requests.length > 0 || session.awaitingInput) && (
        <section class="card stack need" aria-label="Waiting for you">
          {session.requests.map((request) => (
            <Request key={request.code} request={request} />
          ))}
          {session.awaitingInput && <OpenQuestion session={session} />}
        </section>
      )}
      {deliveries.length > 0 && (
        <section id="deliveries" class="card stack need" aria-labelledby="deliveries-title" tabIndex={-1}>
          <h3 id="deliveries-title">Not delivered</h3>
          <Deliveries deliveries={deliveries.slice(0, SHOWN_DELIVERIES)} />
          {deliveries.length > SHOWN_DELIVERIES && (
            <p class="quiet">
              <code>the-loop deliveries list</code> shows all {deliveries.length}.
            </p>
          )}
        </section>
      )}
      {session && (
        <div class="beside">
          <div class="stack">
            <nav class="tabs" aria-label="Parts of this work item">
              {Object.keys(TABS).map((name) => (
                <Link key={name} to={{ ref, tab: name }} isCurrent={name === shown}>
                  {name}
                </Link>
              ))}
            </nav>
            <section id={shown} key={shown} class="stack" aria-label={shown} tabIndex={-1}>
              <Panel key={session.createdAt} workItem={ref} />
            </section>
            <Reply workItem={ref} isClosed={session.status === 'closed'} />
          </div>
          <Standing session={session} />
        </div>
      )}
      {lacksSession && <Reply workItem={ref} isClosed />}
      {lacksSession && <Timeline workItem={ref} />}
    </article>
  );
}

function Standing({ session }: { session: SessionView }): VNode {
  const { pullRequests, ownPullRequest, branch, plan, attachCommand, status, state } = session;
  const pulls = ownPullRequest ? [ownPullRequest, ...pullRequests] : pullRequests;
  return (
    <div id="standing" class="card stack">
      <h3>Pull requests</h3>
      {pulls.length === 0 && <p class="quiet">None yet.</p>}
      {pulls.map(({ ref, url, state, checks }) => (
        <div key={ref}>
          <p class="row">
            <Outward url={url}>{ref.slice(ref.lastIndexOf('/') + 1)}</Outward>
            <Badge tone={PULL_TONES[state] ?? 'plain'}>{state}</Badge>
          </p>
          <p class="facts">
            {checks && checks.passed + checks.failed + checks.pending > 0 ? 'Checks:' : 'No checks reported'}
            {!!checks?.failed && <b class="bad">{checks.failed} failed</b>}
            {!!checks?.pending && <b class="warn">{checks.pending} running</b>}
            {!!checks?.passed && <b class="good">{checks.passed} passed</b>}
          </p>
        </div>
      ))}
      {branch && (
        <>
          <h3>Branch</h3>
          <code>{branch}</code>
        </>
      )}
      {plan.length > 0 && (
        <>
          <h3>Plan</h3>
          <ol>
            {plan.map(({ id, text, status }) => (
              <li key={id} class="row">
                <bdi>{text}</bdi>
                <Badge tone={status === 'completed' ? 'good' : status === 'pending' ? 'plain' : 'busy'}>
                  {STEP_MARKS[status] ?? 'to do'}
                </Badge>
              </li>
            ))}
          </ol>
        </>
      )}
      {attachCommand && status !== 'closed' && state !== 'hibernated' && (
        <details>
          <summary>Attach with tmux</summary>
          <code class="command">{attachCommand}</code>
        </details>
      )}
    </div>
  );
}
