/** The address of an issue or pull request, by name. Names can change; `workItemId` cannot. */
export interface Ref {
  host: string;
  owner: string;
  repo: string;
  number: number;
}

export const DEFAULT_HOST = 'github.com';

const HOST = String.raw`(?<host>[a-z\d-]+(?:\.[a-z\d-]+)+(?::\d{1,5})?|[a-z\d-]+:\d{1,5})`;
const REPOSITORY = String.raw`(?<owner>\w[\w.-]{0,99})/(?<repo>(?!\.\.?[#/])[\w.-]{1,100})`;
const NUMBER = String.raw`(?<number>[1-9]\d{0,9})`;
const REF = new RegExp(`^(?:github:)?(?:${HOST}/)?${REPOSITORY}#${NUMBER}$`, 'i');
const URL_FORM = new RegExp(`^https?://${HOST}/${REPOSITORY}/(?:issues|pull)/${NUMBER}(?:[/?#][!-~]*)?$`, 'i');

export class InvalidRefError extends Error {
  constructor(text: string) {
    super(
      `invalid work item ref ${JSON.stringify(text.slice(0, 200))}: ` +
        'write github:owner/repo#15, owner/repo#15, or the URL of the issue or pull request',
    );
  }
}

/** Reads `github:[host/]owner/repo#15`, the same without `github:`, or an issue or pull request URL. */
export function parseRef(text: string): Ref {
  const trimmed = text.trim();
  const { host = DEFAULT_HOST, owner, repo, number } = (REF.exec(trimmed) ?? URL_FORM.exec(trimmed))?.groups ?? {};
  if (!owner || !repo || !number) throw new InvalidRefError(text);
  return { host: normalHost(host), owner, repo, number: Number(number) };
}

export function normalHost(host: string): string {
  const lower = host.toLowerCase();
  return lower === `www.${DEFAULT_HOST}` ? DEFAULT_HOST : lower;
}

export function formatRef({ host, owner, repo, number }: Ref): string {
  return `github:${host === DEFAULT_HOST ? '' : `${host}/`}${owner}/${repo}#${number}`;
}

/** The form in which refs are compared, since GitHub ignores case in names. */
export function refKey(ref: Ref): string {
  return formatRef(ref).toLowerCase();
}

/** Readable and safe in a path, but not unique: `a-b/c#7` and `a/b-c#7` share one. */
export function refSlug(ref: Ref): string {
  return formatRef(ref).replace(/[^\w.-]+/g, '-');
}

/** tmux versions disagree about `.` in a session name, so it never sees one. */
export function tmuxNameOf(slug: string): string {
  return `loop-${slug.replaceAll('.', '_')}`;
}
