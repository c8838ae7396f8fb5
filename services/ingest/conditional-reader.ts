import type { Octokit } from '@octokit/rest';
import { hasNextPage, PAGE_SIZE, type RepositoryName, RepositoryReader, statusOf } from './read-github.ts';

type Answer = Awaited<ReturnType<Octokit['request']>>;

const MOST_CHARACTERS = 16_000_000;

/** By address, least recently used first. GitHub confirms each use, so an entry is never out of date. */
const kept = new Map<string, { answer: Answer; size: number }>();
let keptCharacters = 0;

/** For what is read again and again: an unchanged answer is a 304, which spends no quota. */
export class ConditionalReader extends RepositoryReader {
  readonly #prefix: string;

  constructor(github: Octokit, name: RepositoryName) {
    super(github, name);
    this.#prefix = `${name.owner}/${name.repo}`;
  }

  override async request(path: string, parameters: object = {}): Promise<Answer> {
    const address = `${this.#prefix}${path} ${JSON.stringify(parameters)}`;
    const last = kept.get(address);
    const headers = last ? { 'if-none-match': last.answer.headers.etag } : {};
    const answer = await super.request(path, { ...parameters, headers }).catch((thrown: unknown) => {
      if (last && statusOf(thrown) === 304) return last.answer;
      throw thrown;
    });
    forget(address);
    // A full last page can gain a successor and keep its ETag.
    const isFull = Array.isArray(answer.data) && answer.data.length === PAGE_SIZE && !hasNextPage(answer.headers);
    if (answer.headers.etag && !isFull) keep(address, answer);
    return answer;
  }
}

function keep(address: string, answer: Answer): void {
  const size = JSON.stringify(answer).length;
  kept.set(address, { answer, size });
  keptCharacters += size;
  for (const oldest of kept.keys()) {
    if (keptCharacters <= MOST_CHARACTERS) break;
    forget(oldest);
  }
}

function forget(address: string): void {
  keptCharacters -= kept.get(address)?.size ?? 0;
  kept.delete(address);
}
