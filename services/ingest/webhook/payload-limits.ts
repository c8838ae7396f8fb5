import type { TicketEvent } from '../../../libs/domain/inbox/ticket-events.ts';

const DEEPEST_NESTING = 64;
/** Parsed, an empty object takes some twenty times the room of its text. */
const MOST_VALUES = 500_000;
/** Four times the 65,536 characters that a comment may usually have, each of up to four bytes. */
const LONGEST_TEXT = 262_144;

/** Throws before `JSON.parse` would build something huge. Whether the text is JSON at all is left to that. */
export function checkJsonSize(json: string): void {
  let [depth, values, isInString] = [0, 0, false];
  for (let at = 0; at < json.length; at++) {
    const character = json[at];
    if (character === '"') isInString = !isInString;
    else if (isInString) at += character === '\\' ? 1 : 0;
    else if (character === '}' || character === ']') depth--;
    else if (character === '{' || character === '[' || character === ',') {
      if (character !== ',' && ++depth > DEEPEST_NESTING)
        throw new Error(`the JSON is nested more than ${DEEPEST_NESTING} deep`);
      if (++values > MOST_VALUES) throw new Error(`the JSON holds more than ${MOST_VALUES} values`);
    }
  }
}

/** Throws when a text that we would store and pass on is longer than that. */
export function checkTextSizes(event: TicketEvent): void {
  const texts = {
    "the ticket's title": event.item.title,
    "the ticket's body": event.ticket.body,
    'the comment': event.type === 'comment' ? event.body : '',
  };
  for (const [name, { length }] of Object.entries(texts)) {
    if (length > LONGEST_TEXT) throw new Error(`${name} has ${length} characters, and the limit is ${LONGEST_TEXT}`);
  }
}
