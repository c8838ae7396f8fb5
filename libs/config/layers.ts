import picomatch from 'picomatch';
import type { RepositoryName, WorkItem } from '../domain/work-item.ts';

// How the entries of `repositories` are matched and laid over `routing`.

export type Section = Record<string, unknown>;

export type NamedRepository = Omit<RepositoryName, 'host'> & Pick<WorkItem, 'entryName'>;

export function isSection(value: unknown): value is Section {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Without a provider it holds on every platform. `name` is in lower case, as platforms ignore case. */
export function readPattern(pattern: string): { provider?: string; name: string } {
  const [, provider, name = ''] = /^(?:(\w+):)?(.*)$/s.exec(pattern.trim().toLowerCase()) ?? [];
  return { provider, name: /^\*+$/.test(name) ? '*/*' : name };
}

export function isGlob(name: string): boolean {
  return /[*?{]/.test(name);
}

const matchers = new Map<string, (name: string) => boolean>();

function covers(pattern: string, target: ReturnType<typeof readPattern>): boolean {
  const { provider = target.provider, name } = readPattern(pattern);
  const isMatch = matchers.get(name) ?? picomatch(name, { dot: true });
  matchers.set(name, isMatch);
  return provider === target.provider && isMatch(target.name);
}

/** A name beats any glob; then the pattern with more fixed characters wins, then the one that names its platform. */
function specificity(pattern: string): number {
  const { provider, name } = readPattern(pattern);
  const fixed = name.replace(/\{[^}]*\}/g, '?').replaceAll('*', '').length;
  return (isGlob(name) ? 0 : 10_000) + 2 * fixed + (provider ? 1 : 0);
}

function patternsCovering(repositories: Section, name: string): string[] {
  return Object.keys(repositories).filter((pattern) => pattern === name || covers(pattern, readPattern(name)));
}

export function hasOwnEntry(repositories: Section, { provider, owner, repo }: NamedRepository): boolean {
  return !patternsCovering(repositories, `${provider}:${owner}/${repo}`).every(isGlob);
}

/** The patterns that hold for a repository, or for all that another pattern matches. The one that wins comes last. */
export function patternsFor(repositories: Section, target: NamedRepository | string): string[] {
  const isName = typeof target === 'string';
  const patterns = patternsCovering(
    repositories,
    isName ? target : `${target.provider}:${target.owner}/${target.repo}`,
  );
  if (!isName && target.entryName && patterns.every(isGlob))
    patterns.push(
      ...patternsCovering(repositories, `${target.provider}:${target.entryName}`).filter((each) => !isGlob(each)),
    );
  return patterns.sort((a, b) => specificity(a) - specificity(b));
}

/** Sections are merged key by key. Anything else, a list included, is replaced. */
function merge(base: Section, over: Section): Section {
  const merged = Object.entries(over).flatMap(([name, value]) => {
    const under = Object.hasOwn(base, name) ? base[name] : undefined;
    return value === undefined ? [] : [[name, isSection(value) && isSection(under) ? merge(under, value) : value]];
  });
  return { ...base, ...Object.fromEntries(merged) };
}

/** An entry as it is applied over `base`. The installation's limits stay, so an entry's are those of its repository. */
export function changesOf(base: Section, { maxLiveSessions, ...entry }: Section): Section {
  const { perDay, ...budgets } = isSection(entry.budgets) ? entry.budgets : ({} as Section);
  const own = { maxLiveSessionsPerRepository: maxLiveSessions, budgets: { perRepositoryPerDay: perDay } };
  // A model is one agent's, and means nothing to another.
  const isOtherAgent = (entry.defaultHarness ?? base.defaultHarness) !== base.defaultHarness;
  return merge({ ...own, ...(isOtherAgent && { model: '' }) }, { ...entry, budgets });
}

export function layOver(base: Section, entries: readonly Section[]): Section {
  return entries.reduce((under, entry) => merge(under, changesOf(under, entry)), base);
}
