import { createHash } from 'node:crypto';
import type { OutcomeOf } from '../../../../libs/domain/inbox/runner-events.ts';
import type { WantedSession } from '../../../../libs/domain/record.ts';
import {
  type Approvals,
  type Asking,
  askedText,
  fitsRequest,
  LONGEST_REQUEST,
  openRequests,
  REQUEST_TITLES,
  type Request,
  type Ruling,
} from '../../../../libs/domain/request.ts';
import type { Decision } from '../decision.ts';
import { tellAgent } from '../send.ts';

// A request's life: opened, ruled on, and handed to the agent.

const MOST_OPEN = 10;
const [MOST_KEPT, MOST_SETTLED, MOST_STANDING] = [10, 30, 200];
const QUOTED_CHARACTERS = 2000;
/** None that looks like another, and no vowel, so that no code is a word. */
const [LETTERS, DIGITS] = ['bcdfghjkmnpqrstvwxz', '23456789'];

/** Who or what ended a request. */
type Via = 'ticket' | 'host' | 'terminal' | 'earlier-answer' | 'service';

function approvalsOf(session: WantedSession): Approvals {
  session.approvals ??= { requests: [], settled: [], standing: [], hosts: [] };
  return session.approvals;
}

function newCode({ circumstances }: Decision, { requests, settled }: Approvals): string {
  for (let attempt = 0; ; attempt++) {
    const bytes = createHash('sha256').update(`${circumstances.seed}/${attempt}`).digest();
    const code = [LETTERS, LETTERS, LETTERS, DIGITS, DIGITS]
      .map((set, at) => set[bytes.readUInt8(at) % set.length])
      .join('');
    if (![...requests, ...settled].some((each) => each.code === code)) return code;
  }
}

/** Posts a request, unless an earlier answer covers it or it is there already. */
export function onAsked(
  decision: Decision,
  session: WantedSession,
  { digest, asked, dialogId, isObscured }: Asking,
): void {
  const approvals = approvalsOf(session);
  const { requests } = approvals;
  if (dialogId && requests.some((each) => each.dialogId === dialogId)) return;
  const same = requests.find((each) => each.digest === digest && !each.dialogId);
  if (same) {
    same.dialogId = dialogId;
    if (same.ruling) decision.reconcile();
    return;
  }
  const request: Request = {
    digest,
    asked,
    dialogId,
    code: newCode(decision, approvals),
    openedAt: decision.platformNow,
  };
  const standing = approvals.standing.find((each) => each.digest === digest);
  if (standing && !dialogId) return;
  const refusal = !fitsRequest(asked)
    ? `it is longer than ${LONGEST_REQUEST} characters, so nobody can be shown it; ask in smaller steps`
    : isObscured
      ? 'masking the secret in it would hide other things too, so nobody can be shown it; keep the secret in a file'
      : openRequests(session).length >= MOST_OPEN && `${MOST_OPEN} requests are open already`;
  requests.push(request);
  if (standing) rule(decision, session, request, { verb: 'allow', by: standing.by }, { via: 'earlier-answer' });
  else if (refusal)
    rule(decision, session, request, { verb: 'deny', by: 'the-loop', words: refusal }, { via: 'service' });
  else {
    const { allow, deny, answer } = decision.settings.control.keywords;
    decision.log('request.opened', { code: request.code, kind: asked.kind });
    decision.notify({ kind: 'request', code: request.code, asked, keywords: { allow, deny, answer } });
    decision.alert('awaiting-input', 'request');
  }
}

const PAST = { allow: 'allowed', deny: 'denied', answer: 'answered' };

/** Settles an open request. Returns what completes "It was…". */
export function rule(
  decision: Decision,
  session: WantedSession,
  request: Request,
  ruling: Ruling,
  { via, isStanding = false }: { via: Via; isStanding?: boolean },
): string {
  const approvals = approvalsOf(session);
  const { code, digest, asked } = request;
  const how = `${PAST[ruling.verb]} by \`${ruling.by}\`${isStanding ? ' for the rest of the session' : ''}`;
  request.ruling = ruling;
  noteSettled(decision, approvals, request, {
    how,
    via,
    decision: isStanding ? 'allow-always' : ruling.verb,
    actor: ruling.by,
  });
  if (ruling.verb === 'allow' && asked.kind === 'host') approvals.hosts.push(asked.host);
  else if (ruling.verb === 'allow' && (isStanding || asked.kind === 'workflow'))
    approvals.standing = [...approvals.standing, { digest, code, by: ruling.by }].slice(-MOST_STANDING);
  if (request.dialogId) decision.reconcile();
  else tellRuling(decision, approvals, request, ruling);
  return how;
}

function noteSettled(
  decision: Decision,
  approvals: Approvals,
  { code, asked }: Request,
  { how, ...fields }: { how: string; via: Via; decision: string; actor?: string },
): void {
  decision.log('request.settled', { code, kind: asked.kind, ...fields });
  if (fields.via === 'earlier-answer') return;
  approvals.settled = [...approvals.settled, { code, how, at: decision.platformNow }].slice(-MOST_SETTLED);
}

function forget(approvals: Approvals, ...gone: Request[]): void {
  approvals.requests = approvals.requests.filter((each) => !gone.includes(each));
}

/** No hook waits for this answer, so it goes as a message. A yes to a dialog is kept for when the agent asks again. */
function tellRuling(
  decision: Decision,
  approvals: Approvals,
  request: Request,
  { verb, by, words, answers }: Ruling,
): void {
  const { asked, digest } = request;
  const next = {
    host: 'The host is open now, so try again.',
    workflow: 'Push again now. Any other change to the workflows needs a new answer.',
    permission:
      'Your turn was ended while you waited, so the call did not run. Make exactly the same call again, and it goes through.',
    plan: 'Your turn was ended while you waited. Carry it out; if you must first present it again, leave it exactly as it is.',
    question: `The answer: ${answers?.join('; ')}`,
  };
  const said =
    verb === 'deny' ? `Do not try another way round.${words ? ` The reason: ${words}` : ''}` : next[asked.kind];
  const quoted = askedText(asked).slice(0, QUOTED_CHARACTERS).replace(/^/gm, '> ');
  tellAgent(
    decision,
    `You asked ${REQUEST_TITLES[asked.kind]}:\n${quoted}\nIt was ${PAST[verb]} by ${by}. ${said}`,
    'Answer to your request',
  );
  const isCovered = asked.kind === 'host' || approvals.standing.some((each) => each.digest === digest);
  if (verb === 'deny' || isCovered) forget(approvals, request);
  else if ('text' in asked) asked.text = asked.text.slice(0, QUOTED_CHARACTERS);
  forget(approvals, ...approvals.requests.filter(({ ruling, dialogId }) => ruling && !dialogId).slice(0, -MOST_KEPT));
}

export function tellSettled(decision: Decision, { code }: Request, how: string): void {
  decision.notify({ kind: 'report', topic: 'request-settled', body: `Request \`${code}\` was ${how}.` });
}

export function onDialogEnded(
  decision: Decision,
  session: WantedSession,
  { dialogId, how }: OutcomeOf<'dialog-ended'>,
): void {
  const { approvals } = session;
  const request = approvals?.requests.find((each) => each.dialogId === dialogId);
  if (!approvals || !request) return;
  request.dialogId = undefined;
  if (how === 'lost') {
    if (request.ruling) tellRuling(decision, approvals, request, request.ruling);
    return;
  }
  forget(approvals, request);
  if (how === 'ruled') return;
  const words = `answered in the terminal${request.ruling ? `, before the answer of \`${request.ruling.by}\` got there` : ''}`;
  noteSettled(decision, approvals, request, { how: words, via: 'terminal', decision: 'terminal' });
  tellSettled(decision, request, words);
}

/** What a stopped turn asked, or was allowed and has not done, is not to be done later. */
export function withdrawDialogs(decision: Decision, { approvals }: WantedSession): void {
  if (!approvals) return;
  for (const request of approvals.requests.filter(({ asked }) => asked.kind !== 'host' && asked.kind !== 'workflow')) {
    forget(approvals, request);
    if (request.ruling && request.ruling.verb !== 'allow') continue;
    const how = 'withdrawn, because its turn was interrupted';
    noteSettled(decision, approvals, request, { how, via: 'service', decision: 'withdrawn' });
    tellSettled(decision, request, how);
  }
}
