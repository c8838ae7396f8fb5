import { byId, h, show } from './dom.js';
import { updateNow } from './live.js';
import { withCode } from './words.js';

const TOAST_MS = 5000;
let toastTimer;

/** Runs an operator's action and shows the sentence that it returns. An error stays until it is dismissed. */
export async function act(action) {
  const toast = byId('toast');
  const outcome = await action().then(
    (text) => ({ text, tone: 'good' }),
    (error) => ({ text: error.message, tone: 'bad' }),
  );
  const dismiss = () => show(toast);
  clearTimeout(toastTimer);
  if (outcome.tone === 'good') toastTimer = setTimeout(dismiss, TOAST_MS);
  const close = h('button', { onclick: dismiss, ariaLabel: 'Dismiss' }, '×');
  show(toast, outcome.text && h(`div.card.${outcome.tone}`, h('span', withCode(outcome.text)), close));
  updateNow();
}

/** Resolves true only if the person presses the button named `verb`. */
export function confirmed(question, verb, ...details) {
  const dialog = byId('confirm');
  show(byId('confirm-text'), h('h2', question), ...details);
  show(byId('confirm-verb'), verb);
  dialog.returnValue = '';
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue === 'yes');
  });
}
