import { StringDecoder } from 'node:string_decoder';

const PASTE_START = '\x1b[200~';
const PASTE_END = '\x1b[201~';

/**
 * Turns raw terminal bytes, however they are cut into reads, into what an agent's input box makes of them.
 * Returns the function to feed each read to. `bracketed` says that the text holds a bracketed paste.
 */
export function terminalInput({ onSubmit, onInterrupt = () => {}, onTyped = (_draft) => {} }) {
  const decoder = new StringDecoder('utf8');
  let unread = '';
  let draft = '';
  let pasting = false;
  let bracketed = false;

  function press(key) {
    if (key === '\x03') return onInterrupt();
    if (key === '\r') {
      const submit = { text: draft, bracketed };
      draft = '';
      bracketed = false;
      return onSubmit(submit);
    }
    draft = key === '\x7f' ? draft.replace(/.$/su, '') : draft + key;
  }

  return (bytes) => {
    unread += decoder.write(bytes);
    for (;;) {
      const marker = pasting ? PASTE_END : PASTE_START;
      const found = unread.indexOf(marker);
      const text = unread.slice(0, found >= 0 ? found : startOfPartial(marker, unread));
      unread = unread.slice(text.length + (found >= 0 ? marker.length : 0));
      if (pasting) draft += text.replaceAll('\r', '\n');
      else for (const key of text) press(key);
      if (!pasting && text && !text.endsWith('\r')) onTyped(draft);
      if (found < 0) return;
      pasting = !pasting;
      bracketed = true;
    }
  };
}

/** Where a marker that the next read may complete begins; the text's length when there is none. */
function startOfPartial(marker, text) {
  const start = text.lastIndexOf('\x1b');
  return start >= 0 && marker.startsWith(text.slice(start)) ? start : text.length;
}
