import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Failure } from './api.ts';
import { connection, refreshEverything } from './live.ts';
import { Sentence } from './parts.tsx';
import { Shared, useShared } from './shared.ts';

const TOAST_MS = 6000;
/** A button that has just appeared may lie under a click that was meant for what was there before. */
const SETTLE_MS = 600;

const toast = new Shared<{ text: string; tone: 'good' | 'warn' | 'bad' } | undefined>(undefined);
let toastTimer: number | undefined;

/** A refusal stays until it is dismissed. */
export function tell(text: string, tone: 'good' | 'warn' | 'bad'): void {
  clearTimeout(toastTimer);
  toast.set({ text, tone });
  if (tone === 'good') toastTimer = window.setTimeout(() => toast.set(undefined), TOAST_MS);
}

// Once the page is current again, it shows what became of an action that was in doubt.
connection.listen(({ state }) => state === 'live' && toast.value?.tone === 'warn' && toast.set(undefined));

export function Toast(): VNode {
  const shown = useShared(toast);
  return (
    <div id="toast" role="status">
      {shown && (
        <div class={`card ${shown.tone}`}>
          <Sentence text={shown.text} />
          <button type="button" aria-label="Dismiss" onClick={() => toast.set(undefined)}>
            ×
          </button>
        </div>
      )}
    </div>
  );
}

interface ButtonProps {
  /** Resolves with what to tell the operator, if anything. */
  act(): Promise<string | undefined | false>;
  isOff?: boolean;
  look?: 'primary';
  /** It is pressed by Enter in its form too. */
  submits?: boolean;
  children: ComponentChildren;
}

/** Never `disabled`, which would take the focus from it. */
export function Action({ act, isOff, look, submits, children }: ButtonProps): VNode {
  const [isBusy, setBusy] = useState(true);
  useEffect(() => {
    const timer = setTimeout(() => setBusy(false), SETTLE_MS);
    return () => clearTimeout(timer);
  }, []);
  async function press(event: MouseEvent): Promise<void> {
    event.preventDefault();
    if (isBusy || isOff || event.detail > 1) return;
    setBusy(true);
    await act().then(
      (said) => said && tell(said, 'good'),
      ({ message, isInDoubt }: Failure) =>
        isInDoubt ? tell(`Not confirmed: ${message}. It may yet take effect.`, 'warn') : tell(message, 'bad'),
    );
    setBusy(false);
    refreshEverything();
  }
  return (
    <button type={submits ? 'submit' : 'button'} class={look} aria-disabled={isBusy || isOff} onClick={press}>
      {children}
    </button>
  );
}

interface Question {
  title: string;
  verb: string;
  details: ComponentChildren;
  answer(isYes: boolean): void;
}

const question = new Shared<Question | undefined>(undefined);

/** Resolves true only if the person presses the button named `verb`. */
export function confirmed(title: string, verb: string, details: ComponentChildren): Promise<boolean> {
  return new Promise((answer) => question.set({ title, verb, details, answer }));
}

export function Confirmation(): VNode {
  const asked = useShared(question);
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    if (!asked || !dialog.current) return;
    dialog.current.returnValue = '';
    dialog.current.showModal();
  }, [asked]);
  return (
    <dialog
      id="confirm"
      class="card"
      ref={dialog}
      aria-labelledby="confirm-title"
      onClose={() => asked?.answer(dialog.current?.returnValue === 'yes')}
    >
      <form method="dialog" class="stack">
        <h2 id="confirm-title">{asked?.title}</h2>
        {asked?.details}
        <div class="buttons">
          <button type="submit">Cancel</button>
          <button
            type="submit"
            class="danger"
            value="yes"
            onClick={(event) => event.detail > 1 && event.preventDefault()}
          >
            {asked?.verb}
          </button>
        </div>
      </form>
    </dialog>
  );
}

/** When what has the focus is removed, the focus goes to the nearest part of the page that is left. */
export function keepFocus(root: HTMLElement): void {
  let trail: Element[] = [];
  root.addEventListener('focusin', (event) => {
    trail = event.composedPath().filter((each) => each instanceof Element);
  });
  new MutationObserver(() => {
    if (trail[0]?.isConnected !== false || document.activeElement !== document.body) return;
    const part =
      trail.find((each) => each.isConnected && each.matches('[tabindex="-1"]')) ?? root.querySelector('main');
    (part as HTMLElement | null)?.focus({ preventScroll: true });
  }).observe(root, { childList: true, subtree: true });
}
