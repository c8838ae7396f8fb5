import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { TranscriptEntry, TranscriptPage } from '../../../../../libs/domain/agent-work.ts';
import { Action } from '../actions.tsx';
import { get } from '../api.ts';
import { useLoaded } from '../live.ts';
import { Ago, Badge, Empty, Pending, visible } from '../parts.tsx';
import { Scroller } from './scroller.tsx';

const LOOK_MS = 2000;
/** An open page lets go of the oldest as the agent writes on. */
const KEPT_ENTRIES = 2000;
const FOLDED_CHARACTERS = 900;

type Keyed = TranscriptEntry & { key: string };

/** A turn begins at each prompt. */
function turnsOf(entries: Keyed[]): Keyed[][] {
  const turns: Keyed[][] = [];
  for (const entry of entries) {
    if (entry.kind === 'prompt' || turns.length === 0) turns.push([]);
    turns.at(-1)?.push(entry);
  }
  return turns;
}

export function Conversation({ workItem: ref }: { workItem: string }): VNode {
  const pages = useRef<TranscriptPage[]>([]);
  const [earlierLoads, setEarlierLoads] = useState(0);
  async function readOn(): Promise<boolean> {
    const last = pages.current.at(-1);
    const later = last?.conversation ? await get('/sessions/transcript', { ref, after: last.after }) : undefined;
    if (!later || later.conversation !== last?.conversation) {
      pages.current = [await get('/sessions/transcript', { ref })];
    } else if (later.after > last.after) {
      pages.current.push(later);
      if (pages.current.flatMap(({ entries }) => entries).length > KEPT_ENTRIES) pages.current.shift();
      if (later.hasLater) return readOn();
    }
    return true;
  }
  async function readEarlier(): Promise<undefined> {
    const [first] = pages.current;
    const earlier = await get('/sessions/transcript', { ref, before: first?.before });
    if (first === pages.current[0] && earlier.conversation === first?.conversation) pages.current.unshift(earlier);
    setEarlierLoads(earlierLoads + 1);
  }
  const loaded = useLoaded(ref, readOn, { everyMs: LOOK_MS });
  const [first] = pages.current;
  const entries = pages.current.flatMap(({ entries, after }) =>
    entries.map((entry, at) => ({ ...entry, key: `${after} ${at}` })),
  );
  const results = new Map(entries.filter(({ kind }) => kind === 'result').map((entry) => [entry.callId, entry]));
  const called = new Set(entries.filter(({ kind }) => kind === 'call').map(({ callId }) => callId));
  const shown = entries.filter(({ kind, callId }) => kind !== 'result' || !called.has(callId));
  return (
    <>
      <Pending what="the conversation" loaded={loaded} />
      {first?.conversation === null && (
        <Empty>
          No transcript was found, so only the latest messages to this agent are here. Its terminal shows its side.
        </Empty>
      )}
      {first?.conversation && !first.before && shown.length === 0 && <Empty>Nothing has been said yet.</Empty>}
      {(shown.length > 0 || !!first?.before) && (
        <Scroller label="Turns" look="card turns" top={earlierLoads}>
          {!!first?.before && <Action act={readEarlier}>Load earlier</Action>}
          <ol>
            {turnsOf(shown).map((turn) => (
              <li key={turn[0]?.key} class="turn">
                {turn.map((entry) => (
                  <Entry key={entry.key} entry={entry} result={results.get(entry.callId)} />
                ))}
              </li>
            ))}
          </ol>
        </Scroller>
      )}
    </>
  );
}

function Entry({ entry, result }: { entry: TranscriptEntry; result: TranscriptEntry | undefined }): VNode {
  const { kind, at, text, tool = 'Result of an earlier call', summary = '' } = entry;
  const [isOpen, setOpen] = useState(false);
  if (kind === 'note') return <p class="quiet">{text}</p>;
  if (kind === 'call' || kind === 'result') {
    return (
      <details class="call" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
        <summary>
          <b>{tool}</b> {result?.isError && <Badge tone="bad">failed</Badge>} <code>{visible(summary)}</code>
        </summary>
        {isOpen && kind === 'call' && <pre class="block">{visible(text)}</pre>}
        {isOpen && <pre class="block">{result ? visible(result.text) || 'No output.' : 'No result yet.'}</pre>}
      </details>
    );
  }
  const isLong = kind === 'prompt' && text.length > FOLDED_CHARACTERS;
  return (
    <div class={kind}>
      <p class="facts">
        <b>{kind === 'prompt' ? 'To the agent' : 'Agent'}</b>
        <Ago time={at} />
      </p>
      <p class="said">{isLong && !isOpen ? `${text.slice(0, FOLDED_CHARACTERS)}…` : text}</p>
      {isLong && (
        <button type="button" onClick={() => setOpen(!isOpen)}>
          {isOpen ? 'Show less' : 'Show all'}
        </button>
      )}
    </div>
  );
}
