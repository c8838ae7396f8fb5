import { until } from './until.ts';

// What a person with only the ticket sees. `comments` reads its comments' bodies, oldest first.

type Reader = () => Promise<string[]> | string[];

export const isStatus = (body: string): boolean => body.includes('<!-- the-loop:notice:status-');

export function watch(comments: Reader) {
  const shows = (text: string | RegExp, among = (_body: string) => true) =>
    until(`the ticket to show ${text}`, async () =>
      (await comments()).findLast(
        (body) => among(body) && (typeof text === 'string' ? body.includes(text) : text.test(body)),
      ),
    ).catch(async (error) => {
      throw new Error(`${error.message}\n${(await comments()).join('\n---\n')}`);
    });
  const seen = new Set<string>();
  const codeOf = (body: string) => /^\*\*The agent asks.*\(request `(\w+)`\)/.exec(body)?.[1];
  return {
    comments,
    shows: (text: string | RegExp) => shows(text, (body) => !isStatus(body)),
    status: (text: string | RegExp) => shows(text, isStatus),
    /** The code of a request with this text that has not been returned before. */
    async request(text: string): Promise<string> {
      const code = codeOf(await shows(text, (body) => !seen.has(codeOf(body)) && codeOf(body) !== undefined));
      seen.add(code);
      return code;
    },
  };
}

export const watchIssue = (issue) => watch(() => issue.posted().map(({ body }) => body));
