import type { ComponentChildren, VNode } from 'preact';
import type { ListedState } from '../../../../libs/api/console.ts';
import type { SessionView } from '../../../../libs/api/session-view.ts';
import { counted } from '../../../../libs/text/figures.ts';
import type { Loaded } from './live.ts';

export type Tone = 'good' | 'busy' | 'warn' | 'bad' | 'plain';

export function capitalized(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function compact(count: number): string {
  return count.toLocaleString('en', { notation: 'compact' });
}

/** Characters that would hide or reorder what stands beside them are spelt out. */
export function visible(text: string): string {
  return text.replace(/(?![\n\t])[\p{Cc}\p{Cf}]/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

export function shortRef({ repository, workItem }: SessionView): string {
  return `${repository}#${workItem.number}`;
}

/** Our own sentences mark commands with backticks. */
export function Sentence({ text }: { text: string }): VNode {
  return (
    <span class="sentence">
      {text.split('`').map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}
    </span>
  );
}

/** Anything but an http(s) address stays plain text. */
export function Outward({ url, children }: { url: string | null | undefined; children: ComponentChildren }): VNode {
  if (!url || !/^https?:\/\//i.test(url)) return <span>{children}</span>;
  return (
    <a href={url} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

const TONES: Partial<Record<ListedState, Tone>> = {
  ...{ working: 'busy', starting: 'busy', idle: 'good', dead: 'bad' },
  ...{ waiting: 'warn', paused: 'warn', 'usage-limited': 'warn' },
};

export function StateBadge({ session: { status, state } }: { session: SessionView }): VNode {
  const name = status === 'active' ? state : status;
  return <Badge tone={TONES[name] ?? 'plain'}>{name.replace('-', ' ')}</Badge>;
}

const UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const;

export function Ago({ time }: { time: string | undefined }): VNode | null {
  const date = new Date(time ?? '');
  const age = Date.now() - date.getTime();
  if (Number.isNaN(age)) return null;
  const unit = UNITS.find(([, length]) => age >= length);
  return (
    <time dateTime={time} title={date.toLocaleString()}>
      {unit ? `${counted(Math.floor(age / unit[1]), unit[0])} ago` : 'just now'}
    </time>
  );
}

export function Empty({ children }: { children: ComponentChildren }): VNode {
  return <p class="empty">{children}</p>;
}

/** Says that something is on its way, or why it has not come. Nothing once it is there. */
export function Pending({ what, loaded: { value, failure } }: { what: string; loaded: Loaded<unknown> }): VNode | null {
  if (!failure) return value === undefined ? <Empty>Loading {what}…</Empty> : null;
  const advice = failure.isInDoubt ? ' This page keeps trying; `the-loop status` says what is wrong.' : '';
  return (
    <Empty>
      <Sentence text={`Cannot show ${what}: ${failure.message}.${advice}`} />
    </Empty>
  );
}
