import { render, type VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { Confirmation, keepFocus, Toast } from './actions.tsx';
import { address, Link } from './address.tsx';
import { WorkItem } from './item/item.tsx';
import { connection, followStream } from './live.ts';
import { NeedsYou } from './needs.tsx';
import { Badge, Sentence } from './parts.tsx';
import { resumeReplies } from './reply.tsx';
import { Sessions } from './sessions.tsx';
import { useShared } from './shared.ts';
import { Usage } from './usage.tsx';

const TONES = { connecting: 'plain', live: 'good', offline: 'bad' } as const;
const OUTAGE_ADVICE =
  'What you see may be out of date. This page keeps trying; `the-loop status` on its host says what is wrong.';

function Console(): VNode {
  const at = useShared(address);
  const link = useShared(connection);
  const view = at.ref ? `item ${at.ref}` : at.view === 'usage' ? 'usage' : 'overview';
  const main = useRef<HTMLElement>(null);
  const shown = useRef(view);
  useLayoutEffect(() => {
    if (shown.current === view) return;
    shown.current = view;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [view]);
  return (
    <>
      <header>
        <h1 class="brand">the-loop</h1>
        <span id="connection" class="grows" role="status">
          <Badge tone={TONES[link.state]}>{link.state}</Badge>
        </span>
        <nav class="tabs" aria-label="Views">
          <Link to={{}} isCurrent={view === 'overview'}>
            Overview
          </Link>
          <Link to={{ view: 'usage' }} isCurrent={view === 'usage'}>
            Usage
          </Link>
          <a href="/queues">Queues</a>
        </nav>
        <form method="post" action="/sign-out">
          <button type="submit">Sign out</button>
        </form>
      </header>
      <main ref={main} tabIndex={-1}>
        {link.state === 'offline' && (
          <p id="outage" class="card need problem" role="alert">
            <Sentence text={`${link.why}. ${OUTAGE_ADVICE}`} />
          </p>
        )}
        {at.ref && <WorkItem key={at.ref} named={at.ref} tab={at.tab} />}
        {view === 'usage' && <Usage at={at} />}
        {view === 'overview' && <NeedsYou />}
        {view === 'overview' && <Sessions at={at} />}
      </main>
      <Confirmation />
      <Toast />
    </>
  );
}

const root = document.getElementById('app') as HTMLElement;
render(<Console />, root);
keepFocus(root);
followStream();
resumeReplies();
