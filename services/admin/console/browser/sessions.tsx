import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Facet, PageQuery, SessionPage } from '../../../../libs/api/console.ts';
import type { SessionView } from '../../../../libs/api/session-view.ts';
import { counted, dollars } from '../../../../libs/text/figures.ts';
import { type Address, address, go, Link } from './address.tsx';
import { get, searchOf } from './api.ts';
import { useLoaded } from './live.ts';
import { Ago, compact, Empty, Outward, Pending, StateBadge, shortRef } from './parts.tsx';

const PAGE_SIZE = 20;
const TYPING_MS = 250;
const FACETS: [Facet, label: string, all: string][] = [
  ['repository', 'Repository', 'All repositories'],
  ['state', 'State', 'All states'],
  ['agent', 'Agent', 'All agents'],
];
const SORTS: Record<PageQuery['sort'], string> = {
  recent: 'Latest message',
  newest: 'Newest',
  oldest: 'Oldest',
  cost: 'Highest cost',
  tokens: 'Most tokens',
};

function narrow(changes: Address, how?: 'replaceState'): void {
  go({ ...address.value, ...changes, page: undefined }, how);
}

export function Facts({ session }: { session: SessionView }): VNode {
  const { url, harness, startedBy, process, status, queued, givenUp, usage, pullRequests, lastEventAt, createdAt } =
    session;
  const tokens = usage.inputTokens + usage.outputTokens + usage.cacheReadTokens + usage.cacheWriteTokens;
  return (
    <p class="facts">
      <Outward url={url}>{shortRef(session)}</Outward>
      <span>{harness}</span>
      {startedBy && <span>started by {startedBy}</span>}
      {process && <span>phase: {process.phase}</span>}
      {status !== 'closed' && process?.waitingFor && <b class="warn">awaits {process.waitingFor}</b>}
      {queued > 0 && <b class="warn">{queued} queued</b>}
      {givenUp > 0 && <b class="bad">{givenUp} given up</b>}
      {pullRequests.length > 0 && <span>{counted(pullRequests.length, 'pull request')}</span>}
      {tokens > 0 && <span>{compact(tokens)} tokens</span>}
      {usage.costUsd !== undefined && <span>{dollars(usage.costUsd)}</span>}
      <Ago time={lastEventAt ?? createdAt} />
    </p>
  );
}

function Filters({ at, facets }: { at: Address; facets: SessionPage['facets'] | undefined }): VNode {
  const [typed, setTyped] = useState(at.q ?? '');
  const timer = useRef(0);
  useEffect(() => setTyped(at.q ?? ''), [at.q]);
  useEffect(() => () => clearTimeout(timer.current), []);
  function type(q: string): void {
    setTyped(q);
    clearTimeout(timer.current);
    timer.current = window.setTimeout(() => narrow({ q }, 'replaceState'), TYPING_MS);
  }
  return (
    <search class="filters">
      <input
        type="search"
        aria-label="Search sessions"
        placeholder="Search by title, ref, branch or person"
        maxLength={500}
        value={typed}
        onInput={({ currentTarget }) => type(currentTarget.value)}
      />
      {FACETS.map(([facet, label, all]) => {
        const [chosen = '', values = []] = [at[facet], facets?.[facet]];
        const gone = !chosen || values.some(({ value }) => value === chosen) ? [] : [chosen];
        return (
          <select
            key={facet}
            aria-label={label}
            value={chosen}
            onChange={({ currentTarget }) => narrow({ [facet]: currentTarget.value })}
          >
            <option value="">{all}</option>
            {values.map(({ value, count }) => (
              <option key={value} value={value}>{`${value} (${count})`}</option>
            ))}
            {gone.map((value) => (
              <option key={value} value={value}>
                {value}
              </option>
            ))}
          </select>
        );
      })}
      <select
        aria-label="Sort by"
        value={at.sort ?? 'recent'}
        onChange={({ currentTarget }) => narrow({ sort: currentTarget.value })}
      >
        {Object.entries(SORTS).map(([sort, label]) => (
          <option key={sort} value={sort}>
            {label}
          </option>
        ))}
      </select>
    </search>
  );
}

export function Sessions({ at }: { at: Address }): VNode {
  const { q, repository, state, agent, sort } = at;
  const page = Math.max(Number.parseInt(at.page ?? '', 10) || 1, 1);
  const query = { q, repository, state, agent, sort, offset: (page - 1) * PAGE_SIZE, limit: PAGE_SIZE };
  const loaded = useLoaded(searchOf(query), () => get('/sessions/page', query), { follows: 'any', everyMs: 60_000 });
  const { sessions, total, hasMore, facets } = loaded.value ?? {};
  const isNarrowed = Boolean(q || repository || state || agent) || page > 1;
  return (
    <section id="sessions" class="stack" aria-labelledby="sessions-title" tabIndex={-1}>
      <h2 id="sessions-title">Sessions</h2>
      <Filters at={at} facets={facets} />
      <Pending what="the sessions" loaded={loaded} />
      {sessions?.length === 0 && (
        <Empty>
          {isNarrowed ? (
            <>
              No session matches. <Link to={{}}>Show all</Link>
            </>
          ) : (
            <>
              No sessions. Label an issue and comment <code>the-loop start</code> on it.
            </>
          )}
        </Empty>
      )}
      {sessions && sessions.length > 0 && (
        <>
          <ul class="card rows">
            {sessions.map((session) => (
              <li key={session.ref}>
                <div class="row">
                  <h3>
                    <Link to={{ ref: session.ref }}>
                      <bdi>{session.title || session.ref}</bdi>
                    </Link>
                  </h3>
                  <StateBadge session={session} />
                </div>
                <Facts session={session} />
              </li>
            ))}
          </ul>
          <nav class="buttons" aria-label="Pages">
            <span class="quiet grows" role="status">
              {query.offset + 1} to {query.offset + sessions.length}
              {total === null ? ', and more' : ` of ${total}`}
            </span>
            {page > 1 && (
              <Link key="previous" to={{ ...at, page: page > 2 ? page - 1 : undefined }}>
                Previous
              </Link>
            )}
            {hasMore && (
              <Link key="next" to={{ ...at, page: page + 1 }}>
                Next
              </Link>
            )}
          </nav>
        </>
      )}
    </section>
  );
}
