import {
  commandsFor,
  type Question,
  type Request,
  type RequestVerb,
  type Ruling,
} from '../../../../libs/domain/request.ts';

// What the words after `allow`, `deny` or `answer` mean.

/** Ours are five characters. Anything like one is taken for one, so that a mistyped code settles nothing. */
const LIKE_A_CODE = /^[\s:,"'<[(#]*((?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{3,12})(?:[\])>"'.,:;!]+(?=\s|$)|(?=\s|$))\s*/i;
const STANDING = /^[-–—\s]*(?:always|(?:for )?(?:(?:the|this) )?(?:rest of the )?session)[\s.!]*$/i;
const COURTESY = /^[\s.,!]*(?:please|thanks|thank you)?[\s.!]*$/i;
const PUNCTUATION = /^[\s\p{P}]*$/u;

export function splitCode(words: string): { code?: string; rest: string } {
  const [whole = '', code] = LIKE_A_CODE.exec(words) ?? [];
  return { code: code?.toLowerCase(), rest: words.slice(whole.length).replace(/^[:,]\s*/, '') };
}

export type Reading =
  | { ruling: Omit<Ruling, 'by'>; isStanding?: boolean }
  /** Completes "It settled nothing, because…". */
  | { problem: string };

export function readRuling({ asked }: Request, verb: RequestVerb, words: string): Reading {
  const isEmpty = PUNCTUATION.test(words);
  if (verb === 'deny') return { ruling: { verb, words: isEmpty || words === '[reason]' ? undefined : words } };
  if (asked.kind !== 'question') {
    if (verb === 'answer') return { problem: 'that request is no question' };
    const isStanding = STANDING.test(words);
    // A condition would reach the agent only after the call had run.
    return isStanding || COURTESY.test(words)
      ? { ruling: { verb }, isStanding }
      : { problem: 'a yes takes a code and `always`, but no other words' };
  }
  if (verb === 'allow') return { problem: 'that request is a question' };
  const { questions } = asked;
  const parts = (questions.length > 1 ? words.replace(/;\s*$/, '').split(';') : [words]).map((part) => part.trim());
  if (parts.length !== questions.length)
    return { problem: `there are ${questions.length} questions, which need as many answers` };
  if (parts.some((part) => PUNCTUATION.test(part) || part === '<option or words>'))
    return { problem: 'the answer must follow on the same line' };
  const answers = questions.map((question, at) => chosen(question, parts[at] ?? ''));
  return answers.every((answer) => answer !== undefined)
    ? { ruling: { verb, answers } }
    : { problem: 'there is no such option, or only one may be chosen' };
}

/** An option by its label or number, or else the person's own words. Undefined for numbers that choose nothing. */
function chosen({ options, multiSelect }: Question, words: string): string | undefined {
  const plain = (text: string): string => text.toLowerCase().replace(/^[\s"'#(]+|[\s"'.!)]+$/g, '');
  const labelOf = (word: string): string | undefined =>
    (
      options.find(({ label }) => plain(label) === plain(word)) ??
      (/^\d+$/.test(plain(word)) ? options[Number(plain(word)) - 1] : undefined)
    )?.label;
  const whole = labelOf(words);
  if (whole) return whole;
  const isNumbers = /^\d([\s,]+\d)*[\s.,]*$/.test(words);
  const labels = words
    .split(isNumbers ? /[\s.,]+/ : ',')
    .filter(Boolean)
    .map(labelOf);
  if (multiSelect && labels.every(Boolean)) return labels.join(', ');
  return isNumbers && !options.some(({ label }) => /^\d/.test(label)) ? undefined : words;
}

export function howToAnswer(requests: readonly Request[], keywords: Record<RequestVerb, string>): string {
  return ['```text', ...requests.flatMap((request) => commandsFor(request, keywords)), '```'].join('\n');
}
