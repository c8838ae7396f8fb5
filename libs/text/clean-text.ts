export type Removal = 'control-characters' | 'invisible-characters' | 'html-comment' | 'hidden-markup';

export interface CleanedText {
  text: string;
  removed: Removal[];
}

const anyOf = (...patterns: string[]): string => patterns.join('|');

// Only complete sequences go whole. Of a doubtful one just the escape byte goes, so that no word loses a letter.
const CSI = String.raw`(?:\x1b\[|\x9b)`;
const CONTROL = new RegExp(
  anyOf(
    `${CSI}[0-9:;<=>?]+[A-Za-z@~]`,
    `${CSI}(?:[mK]|[A-HJsu](?![a-z]))`,
    String.raw`(?:\x1b\]|\x9d)\d+;[^\p{Cc}]*(?:\x07|\x1b\\|\x9c)`,
    String.raw`\x1b[P^_][^\p{Cc} ]*\x1b\\`,
    String.raw`\x1b[()][B0]`,
    String.raw`[^\P{Cc}\t\n]`,
  ),
  'gu',
);

const JOINING_SCRIPTS = 'Arab Syrc Nkoo Mong Deva Beng Guru Gujr Orya Taml Telu Knda Mlym Sinh Tibt Mymr Khmr'
  .split(' ')
  .map((script) => String.raw`\p{scx=${script}}`)
  .join('');
const asTags = (code: string): string => String.fromCodePoint(...[...code].map((c) => 0xe0000 + c.charCodeAt(0)));
// Any other run of tag characters after a black flag draws nothing and can spell a sentence.
const SUBDIVISIONS = anyOf(...['gbeng', 'gbsct', 'gbwls'].map(asTags));

// Each is one character right after a visible one, so none can be repeated to carry a message.
const NEEDED = anyOf(
  String.raw`(?<=\u{1f3f4})(?:${SUBDIVISIONS})\u{e007f}`,
  String.raw`(?<=\p{ExtPict})[\ufe0e\ufe0f]`,
  String.raw`(?<=[0-9#*])\ufe0f(?=\u20e3)`,
  String.raw`(?<=\p{ExtPict}[\ufe0f\p{EMod}]?)\u200d(?=\p{ExtPict})`,
  String.raw`(?<=(?!\p{DI})(?=[\p{L}\p{M}])(?![\u02bc\u0300-\u036f])[${JOINING_SCRIPTS}])[\u200c\u200d]`,
  String.raw`(?<=(?=\p{L})\p{sc=Mong})[\u180b-\u180f]`,
  String.raw`(?<=\p{sc=Han})[\ufe00-\ufe02\u{e0100}-\u{e011f}]`,
);
const UNSEEN = String.raw`[\p{DI}\ufff9-\ufffb]`;
const INVISIBLE = new RegExp(`(?=${UNSEEN})(?:(${NEEDED})|${UNSEEN})`, 'gu');

/** Makes plain text safe to paste into a terminal. For Markdown from GitHub use `visibleText`. */
export function cleanText(raw: string): CleanedText {
  const wellFormed = raw.replace(/\r\n?|[\u2028\u2029]/g, '\n').replace(/\p{Cs}/gu, '\ufffd');
  const printable = wellFormed.replace(CONTROL, '');
  const text = printable.replace(INVISIBLE, '$1');
  const removed: Removal[] = [];
  if (printable.length < wellFormed.length) removed.push('control-characters');
  if (text.length < printable.length) removed.push('invisible-characters');
  return { text, removed };
}
