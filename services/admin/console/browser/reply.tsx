import type { VNode } from 'preact';
import { useId } from 'preact/hooks';
import type { ReplyRequest } from '../../../../libs/api/requests.ts';
import { Action, tell } from './actions.tsx';
import { type Failure, post } from './api.ts';
import { refreshEverything } from './live.ts';
import { Shared, useShared } from './shared.ts';

const RETRY_MS = 2000;
const STORAGE_KEY = 'replies';

interface Draft {
  text: string;
  isNoted: boolean;
  isQuoted: boolean;
  /** It has left the box, and is sent under its one id until it is confirmed or refused. */
  sent?: Omit<ReplyRequest, 'actor'>;
  isInDoubt?: boolean;
}

const BLANK: Draft = { text: '', isNoted: true, isQuoted: false };

/** By ref. They outlast a reload and a new sign-in. */
const drafts = new Shared<Record<string, Draft>>(JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? '{}'));
drafts.listen((value) => sessionStorage.setItem(STORAGE_KEY, JSON.stringify(value)));

function change(ref: string, changes: Partial<Draft>): void {
  drafts.set({ ...drafts.value, [ref]: { ...BLANK, ...drafts.value[ref], ...changes } });
}

async function deliver(sent: NonNullable<Draft['sent']>): Promise<void> {
  const { ref, text } = sent;
  try {
    tell(await post('/sessions/reply', sent), 'good');
    change(ref, { sent: undefined, isInDoubt: false });
    refreshEverything();
  } catch (error) {
    const { message, isInDoubt } = error as Failure;
    if (isInDoubt) {
      change(ref, { isInDoubt });
      setTimeout(deliver, RETRY_MS, sent);
      return;
    }
    tell(`Not sent: ${message}`, 'bad');
    change(ref, {
      sent: undefined,
      isInDoubt: false,
      text: [text, drafts.value[ref]?.text].filter(Boolean).join('\n'),
    });
  }
}

export function resumeReplies(): void {
  for (const { sent } of Object.values(drafts.value)) if (sent) void deliver(sent);
}

/** A draft stays in sight even if the session ends under it. */
export function Reply({
  workItem: ref,
  isClosed,
  verb = 'Send',
}: {
  workItem: string;
  isClosed?: boolean;
  verb?: string;
}): VNode | null {
  const { text, isNoted, isQuoted, sent, isInDoubt } = useShared(drafts)[ref] ?? BLANK;
  const id = useId();
  if (isClosed && !text && !sent) return null;
  const isOff = !text.trim() || sent !== undefined;
  async function send(): Promise<undefined> {
    const requestId = crypto.getRandomValues(new Uint32Array(4)).join('-');
    const reply = { ref, text, requestId, comment: isNoted && (isQuoted || undefined) };
    // Publishing is chosen for each reply anew.
    change(ref, { text: '', isQuoted: false, sent: reply });
    await deliver(reply);
  }
  return (
    <form class="stack reply" onSubmit={(event) => event.preventDefault()}>
      <label for={id}>Reply to the agent</label>
      {sent && isInDoubt && (
        <div class="stack" role="status">
          <p class="said quote">{sent.text}</p>
          <p class="quiet">Not confirmed yet. This page keeps asking, and the agent gets it once.</p>
        </div>
      )}
      <textarea
        id={id}
        rows={2}
        value={text}
        onInput={({ currentTarget }) => change(ref, { text: currentTarget.value })}
        onKeyDown={({ key, ctrlKey, metaKey }) => key === 'Enter' && (ctrlKey || metaKey) && !isOff && send()}
      />
      <div class="buttons">
        <Action submits look="primary" isOff={isOff} act={send}>
          {verb}
        </Action>
        <label class="option quiet">
          <input
            type="checkbox"
            checked={isNoted}
            onChange={({ currentTarget }) => change(ref, { isNoted: currentTarget.checked })}
          />
          Note it on the ticket
        </label>
        <label class="option quiet">
          <input
            type="checkbox"
            checked={isQuoted}
            disabled={!isNoted}
            onChange={({ currentTarget }) => change(ref, { isQuoted: currentTarget.checked })}
          />
          with its words
        </label>
      </div>
    </form>
  );
}
