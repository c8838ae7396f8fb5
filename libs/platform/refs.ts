import type { Config } from '../config/schema.ts';
import type { Ref, RepositoryName } from '../domain/work-item.ts';
import { DEFAULT_PLATFORM, PLATFORMS, platformOf, platformsInUse } from './registry.ts';

const HOST = String.raw`[a-z\d-]+(?:\.[a-z\d-]+)+(?::\d{1,5})?|[a-z\d-]+:\d{1,5}`;
const REPOSITORY = String.raw`(?<owner>\w[\w.-]{0,99})/(?<repo>(?!\.\.?[#/])[\w.-]{1,100})`;
const NUMBER = String.raw`(?<number>[1-9]\d{0,9})`;
const PREFIX = `(?<provider>${PLATFORMS.map(({ name }) => name).join('|')})`;
const REF = new RegExp(`^(?:${PREFIX}:)?(?:(?<host>${HOST})/)?${REPOSITORY}#${NUMBER}$`, 'i');
const URL_PATH = new RegExp(`^${REPOSITORY}/(?:issues|pulls?)/${NUMBER}(?:[/?#][!-~]*)?$`, 'i');
const WHOLE_HOST = new RegExp(`^(?:${HOST})$`, 'i');

export class InvalidRefError extends Error {
  constructor(text: string) {
    const forms = PLATFORMS.map(({ name }) => `${name}:owner/repo#15`).join(', ');
    super(
      `invalid work item ref ${JSON.stringify(text.slice(0, 200))}: ` +
        `write ${forms}, owner/repo#15, or the URL of the issue or pull request`,
    );
  }
}

/**
 * Reads `provider:[host/]owner/repo#15`, the same without the provider, or an issue or pull request URL. What a person
 * typed needs the config, which tells whose a bare ref or a URL is. What `formatRef` wrote does not.
 */
export function parseRef(text: string, config?: Config): Ref {
  const ref = readRef(text.trim(), config) ?? readUrl(text.trim(), config);
  if (!ref) throw new InvalidRefError(text);
  return ref;
}

function readRef(text: string, config: Config | undefined): Ref | undefined {
  const { provider, host, owner, repo, number } = REF.exec(text)?.groups ?? {};
  if (!owner || !repo) return undefined;
  const [usual = DEFAULT_PLATFORM] = config ? platformsInUse(config) : [];
  const platform = provider ? platformOf({ provider: provider.toLowerCase() }) : usual;
  const named = host && (platform.splitUrl(`https://${host}/-`, config)?.host ?? host.toLowerCase());
  if (named && !platform.usualHost && named !== platform.hostIn(config)) return undefined;
  return { provider: platform.name, host: named || platform.hostIn(config), owner, repo, number: Number(number) };
}

/** The default platform comes last, since it takes any host. */
function readUrl(text: string, config: Config | undefined): Ref | undefined {
  for (const platform of PLATFORMS.toReversed()) {
    const { host, path = '' } = platform.splitUrl(text, config) ?? {};
    const { owner, repo, number } = URL_PATH.exec(path)?.groups ?? {};
    if (!host || !owner || !repo || (platform.usualHost && !WHOLE_HOST.test(host))) continue;
    return { provider: platform.name, host, owner, repo, number: Number(number) };
  }
  return undefined;
}

export function formatRef(ref: Ref): string {
  const { usualHost = ref.host } = platformOf(ref);
  return `${ref.provider}:${ref.host === usualHost ? '' : `${ref.host}/`}${ref.owner}/${ref.repo}#${ref.number}`;
}

/** Two platforms may give one name to different things, so all but the default one are named. */
export function withProvider(provider: string, name: string): string {
  return provider === DEFAULT_PLATFORM.name ? name : `${provider}:${name}`;
}

export function formatRepository({ provider, owner, repo }: Omit<RepositoryName, 'host'>): string {
  return withProvider(provider, `${owner}/${repo}`);
}

/** The form in which refs are compared, since platforms ignore case in names. */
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
