import { post } from './api.js';
import { byId } from './dom.js';
import { act } from './feedback.js';
import { selectedRef } from './selection.js';

const [form, field, noted, quoted, send] = ['reply', 'reply-text', 'reply-noted', 'reply-quoted', 'send'].map(byId);
const draftKey = (ref) => `reply ${ref}`;

/** The id stays until an answer comes, so that pressing Send again after a lost one sends nothing twice. */
function readDraft(ref) {
  const requestId = crypto.getRandomValues(new Uint32Array(4)).join('-');
  return { text: '', isNoted: true, isQuoted: false, requestId, ...JSON.parse(sessionStorage.getItem(draftKey(ref))) };
}

function changeDraft(ref, changes) {
  const draft = { ...readDraft(ref), ...changes };
  sessionStorage.setItem(draftKey(ref), JSON.stringify(draft));
  return draft;
}

function keepDraft() {
  quoted.disabled = !noted.checked;
  return changeDraft(selectedRef(), { text: field.value, isNoted: noted.checked, isQuoted: quoted.checked });
}

/** Each work item keeps its own draft and choices, also through a reload or a new sign-in. */
export function restoreDraft() {
  const { text, isNoted, isQuoted } = readDraft(selectedRef());
  [field.value, noted.checked, quoted.checked, quoted.disabled] = [text, isNoted, isQuoted, !isNoted];
}

async function reply() {
  const ref = selectedRef();
  const { text, isNoted, isQuoted, requestId } = keepDraft();
  const said = await post('/sessions/reply', { ref, text, comment: isNoted && (isQuoted || undefined), requestId });
  // Whatever was typed while this was on its way stays. Publishing is chosen for each reply anew.
  const typed = readDraft(ref).text;
  changeDraft(ref, {
    text: typed.startsWith(text) ? typed.slice(text.length) : typed,
    isQuoted: false,
    requestId: undefined,
  });
  restoreDraft();
  return said;
}

form.oninput = keepDraft;
field.onkeydown = ({ key, ctrlKey, metaKey }) => {
  if (key === 'Enter' && (ctrlKey || metaKey)) send.click();
};
form.onsubmit = async (event) => {
  event.preventDefault();
  send.disabled = true;
  await act(reply);
  send.disabled = false;
};
