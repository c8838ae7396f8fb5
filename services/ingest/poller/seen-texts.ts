import { isByAuthorizedUser } from '../approved-text.ts';
import { toTicket } from '../payloads/objects.ts';
import type { PollState } from './poll-state.ts';
import type { Survey } from './survey.ts';

// Strangers write these, so their room in Redis is fixed.
const MOST_TEXTS = 100;
const MOST_CHARACTERS = 200_000;

/** Outsiders' descriptions, newest first. A server without GraphQL has no other record of what a start approved. */
export function rememberTexts({ context, tickets }: Survey, earlier: PollState['texts']): PollState['texts'] {
  const { authorizedUsers } = context.config().routing;
  const read = [...tickets.values()].flatMap((issue) =>
    issue && issue.state !== 'closed' && !isByAuthorizedUser(toTicket(issue), authorizedUsers)
      ? [{ number: issue.number, body: issue.body, at: issue.updated_at ?? 0 }]
      : [],
  );
  let room = MOST_CHARACTERS;
  return [...read, ...earlier.filter(({ number }) => !tickets.has(number))]
    .sort((a, b) => b.at - a.at)
    .slice(0, MOST_TEXTS)
    .filter(({ body }) => {
      room -= body.length;
      return room >= 0;
    });
}
