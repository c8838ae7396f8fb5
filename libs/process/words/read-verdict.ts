import { scanMarkdown } from '../../text/scan-markdown.ts';
import { toSource } from '../../text/visible-text.ts';

export type Verdict = 'approved' | 'approved-with-comments' | 'changes-requested' | 'unclear';

const LEAD = String.raw`^(?!is |are )(?:(?:ok|okay|yes|thanks|thank you|great|nice|i|we|this|that|it|it's|is|are|all|the|spec|plan|design|requirements|pr)[\s,:]+)*`;
const END = String.raw`\s*(?:$|[,;:(–—]|-(?!\w)|\p{Extended_Pictographic}|(?:but|thanks|with (?:\w+ )?(?:nits?|comments?))\b)`;
const APPROVAL = new RegExp(
  `${LEAD}(?:approved?|lgtm|looks? good|ship it)(?: (?:to me|this|it|the (?:spec|plan|design|requirements|pr)))?${END}`,
  'u',
);
// People also use these words to ask for a sign-off or to refuse one, so only assent may stand beside them.
const ASSENT = String.raw`(?:approved|lgtm|looks good|given|granted|done|ok|yes|thanks|from me|[\s,;:–—✅✔👍-]|\ufe0f)*`;
const SIGN_OFF = new RegExp(
  `${LEAD}${ASSENT}(?:security (?:sign[- ]?off|signed off|approved)|sign off on security)${ASSENT}$`,
  'u',
);
// "The changes requested are in" and "this pull request changes little" ask for nothing.
const CHANGES =
  /(?<!\b(?:the|all|these|those|my|our|your) )\bchanges requested\b(?! (?:are|were|have|look|earlier|before|above|by)\b)|(?<!\b(?:pull|merge|the|this|a|each) )\brequest(?:ing)? changes\b|\bplease change\b|^(?:(?:this|it) is )?rejected\b/;

const NEGATION = String.raw`(?:\b(?:not|never|no|cannot)|n't)`;
const GOOD_WORD = String.raw`(?:approv\w*|lgtm|looks? good|ship it|sign(?:ed)?[- ]?off)`;
const DOUBT = new RegExp(String.raw`${NEGATION}[ \n]+(?:\w+ ){0,3}${GOOD_WORD}|${GOOD_WORD}[^.!\n]*\?`);
/** Narrower than doubt: whoever pressed Approve may well ask a question too. */
const DENIAL = new RegExp(
  String.raw`${NEGATION}[ \n]+(?:(?:yet|really|be|an|think|it|this) )*${GOOD_WORD}|${GOOD_WORD} ?\?`,
);
const RESERVATION =
  /\b(?:if|once|when|after|before|unless|until|pending|provided|assuming|except|first|wait|hold|not|denied|declined|rejected|withheld|refused|needed|required|false)\b|n't|[:-] no\b(?! \w)|[👎❌⛔🚫🛑]/u;
const HOLDS_BACK =
  /\b(?:not yet|hold (?:on|off)|(?:do not|don't) (?:merge|proceed|continue|go)|needs (?:more )?(?:work|changes)|(?<!no need to |can't )wait (?:for|until)|before (?:merging|moving on|proceeding|continuing|you (?:merge|move on|proceed|continue|go on)))\b/;

/** A review's state decides, unless its words contradict an approval. Otherwise only plain words do. */
export function readVerdict(body: string, reviewState?: string): Verdict {
  const state = reviewState?.toLowerCase();
  if (state === 'changes_requested') return 'changes-requested';
  if (state === 'dismissed' || state === 'pending') return 'unclear';
  const prose = ownProse(body);
  if (state !== 'approved' && sentencesOf(prose).some(asksForChanges)) return 'changes-requested';
  if (state === 'approved' ? DENIAL.test(prose) : !plainlySays(APPROVAL, prose)) return 'unclear';
  return /\b(?:but|nits?)\b/.test(prose) ? 'approved-with-comments' : 'approved';
}

/** A sign-off has words of its own, so that nobody gives one in passing. */
export function signsOffSecurity(body: string): boolean {
  return plainlySays(SIGN_OFF, ownProse(body));
}

export type Answer =
  | { kind: 'approval'; outcome: 'approved' | 'approved-with-comments' }
  | { kind: 'waiver'; numbers: number[] }
  | { kind: 'objection' | 'withdrawal' | 'near-miss' | 'nothing' };

const WITHDRAWAL =
  /^(?:i |i'm |i am )?(?:withdraw|retract|revoke|revok|rescind|take back|taking back)(?:ing)? (?:my |the )?(?:earlier )?(?:security )?(?:approval|sign[- ]?off)\b(?!\?)|^(?:my )?(?:security )?(?:approval|sign[- ]?off) (?:is )?(?:withdrawn|revoked|retracted)\b(?!\?)/;
const WAIVER =
  /^(?:i )?waived? (?:findings? )?(#?\d{1,6}(?:(?:,? and |, ?| )#?\d{1,6})*)\s*(?:$|[:–—-] (?!if|once|when|unless))/;
const ASSENTING =
  /\b(?:approved?|lgtm|looks? (?:good|fine|great)|ship it|sign(?:ed)?[- ]?off|go ahead|good to go)\b|^\s*(?:ok|okay|yes|fine|\+1|👍|✅)\W*$/u;

/** What a comment or review means to the process, given the gate that is open. */
export function readAnswer(body: string, reviewState: string | undefined, gate: string | undefined): Answer {
  const prose = ownProse(body);
  const sentences = sentencesOf(prose);
  const verdict = readVerdict(body, reviewState);
  // Between gates, "please change the name" is only a word to the agent.
  const isObjection = gate
    ? verdict === 'changes-requested'
    : readVerdict(body.replace(/please\s+change/gi, ''), reviewState) === 'changes-requested';
  if (isObjection) return { kind: 'objection' };
  if (sentences.some((sentence) => WITHDRAWAL.test(sentence))) return { kind: 'withdrawal' };
  const numbers = sentences.flatMap((sentence) => WAIVER.exec(sentence)?.[1]?.match(/\d+/g) ?? []);
  if (numbers.length > 0) return { kind: 'waiver', numbers: numbers.map(Number) };
  if (gate === 'sign-off' && signsOffSecurity(body)) return { kind: 'approval', outcome: 'approved' };
  const isApproval = verdict === 'approved' || verdict === 'approved-with-comments';
  if (isApproval && gate !== 'sign-off') return { kind: 'approval', outcome: verdict };
  const readsLikeOne = reviewState?.toLowerCase() === 'approved' || (ASSENTING.test(prose) && !DENIAL.test(prose));
  return { kind: gate && readsLikeOne ? 'near-miss' : 'nothing' };
}

/** Without quotes, code, struck and hidden text. */
function ownProse(body: string): string {
  return scanMarkdown(toSource(body)).prose.join('\n').toLowerCase().replaceAll('’', "'");
}

function sentencesOf(prose: string): string[] {
  return prose.split(/[.!\n]+/).map((sentence) => sentence.trim());
}

function plainlySays(words: RegExp, prose: string): boolean {
  if (DOUBT.test(prose) || HOLDS_BACK.test(prose)) return false;
  return sentencesOf(prose).some((sentence) => words.test(sentence) && !RESERVATION.test(sentence));
}

function asksForChanges(sentence: string): boolean {
  const index = sentence.search(CHANGES);
  const isNegated = new RegExp(`${NEGATION} (?:\\w+ )?$`).test(sentence.slice(0, index));
  return index >= 0 && !isNegated && !/(?:requested|changes|rejected)\?/.test(sentence);
}
