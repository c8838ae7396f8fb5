import { post } from './api.js';
import { byId } from './dom.js';
import { act } from './feedback.js';
import { selectedRef } from './selection.js';

const [form, field, send] = ['reply', 'reply-text', 'send'].map(byId);
const draftKey = (ref) => `draft ${ref}`;

/** Each work item keeps its own draft, also through a reload or a new sign-in. */
export function restoreDraft() {
  field.value = sessionStorage.getItem(draftKey(selectedRef())) ?? '';
}

async function reply() {
  const ref = selectedRef();
  const text = field.value;
  const said = await post('/sessions/reply', { ref, text, comment: byId('reply-noted').checked });
  // Whatever was typed while this was on its way stays.
  const draft = sessionStorage.getItem(draftKey(ref)) ?? '';
  sessionStorage.setItem(draftKey(ref), draft.startsWith(text) ? draft.slice(text.length) : draft);
  restoreDraft();
  return said;
}

field.oninput = () => sessionStorage.setItem(draftKey(selectedRef()), field.value);
field.onkeydown = ({ key, ctrlKey, metaKey }) => {
  if (key === 'Enter' && (ctrlKey || metaKey)) send.click();
};
form.onsubmit = async (event) => {
  event.preventDefault();
  send.disabled = true;
  await act(reply);
  send.disabled = false;
};
