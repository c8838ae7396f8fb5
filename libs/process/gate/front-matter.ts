import { isMap, isScalar, LineCounter, parseDocument } from 'yaml';

export interface FrontMatter {
  fields: Map<string, { value: string; line: number }>;
  problem?: { line: number; message: string };
  /** How many lines it takes, with its rules. 0 when there is none. */
  lineCount: number;
}

const BLOCK = /^(\s*---[^\S\n]*\n(?:.*\n)*?)(?:---|\.\.\.)[^\S\n]*(?:\n|$)/;

/** `text` has LF line ends and no byte order mark. */
export function readFrontMatter(text: string): FrontMatter {
  const fields: FrontMatter['fields'] = new Map();
  const source = BLOCK.exec(text)?.[1];
  if (source === undefined) return { fields, lineCount: 0 };
  const lineCount = source.split('\n').length;
  const lineCounter = new LineCounter();
  const withoutRule = source.replace(/[^\S\n]*---/, '');
  const document = parseDocument(withoutRule, { schema: 'failsafe', prettyErrors: false, lineCounter });
  const lineAt = (offset = 0): number => lineCounter.linePos(offset).line;
  const [error] = document.errors;
  if (error) {
    const message = `the front matter is not valid YAML: ${error.message}`;
    return { fields, lineCount, problem: { line: lineAt(error.pos[0]), message } };
  }
  for (const { key, value } of isMap(document.contents) ? document.contents.items : []) {
    const written = isScalar(value) ? String(value.value).trim() : String(value ?? '');
    if (isScalar(key)) fields.set(String(key.value), { value: written, line: lineAt(key.range?.[0]) });
  }
  return { fields, lineCount };
}
