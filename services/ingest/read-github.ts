import type { Octokit } from '@octokit/rest';
import { z } from 'zod';
import { classifyFailure } from '../../libs/platform/github/classify-failure.ts';

export const PAGE_SIZE = 100;

export interface RepositoryName {
  owner: string;
  repo: string;
}

export function statusOf(thrown: unknown): number | undefined {
  return z.object({ status: z.number() }).safeParse(thrown).data?.status;
}

/** Undefined when asking again would not help: it is gone, hidden from us, or unknown to this server. */
export async function ifThere<Value>(reading: Promise<Value>): Promise<Value | undefined> {
  try {
    return await reading;
  } catch (thrown) {
    // A bad token says nothing about the thing asked for.
    if (classifyFailure(thrown, Date.now()).kind === 'permanent' && statusOf(thrown) !== 401) return undefined;
    throw thrown;
  }
}

/** Reads one repository's part of the REST API. `path` follows `/repos/{owner}/{repo}`. */
export class RepositoryReader {
  readonly #github: Octokit;
  readonly #name: RepositoryName;

  constructor(github: Octokit, { owner, repo }: RepositoryName) {
    this.#github = github;
    this.#name = { owner, repo };
  }

  request(path: string, parameters: object = {}): ReturnType<Octokit['request']> {
    return this.#github.request(`GET /repos/{owner}/{repo}${path}`, { ...this.#name, ...parameters });
  }

  async one<Value>(path: string, schema: z.ZodType<Value>, parameters: object = {}): Promise<Value> {
    return schema.parse((await this.request(path, parameters)).data);
  }

  /** Every page. `field` names the list in an answer that wraps it. */
  async all<Value>(path: string, schema: z.ZodType<Value>, parameters: object = {}, field?: string): Promise<Value[]> {
    const values: Value[] = [];
    for (let page = 1; ; page++) {
      const { data, headers } = await this.request(path, { ...parameters, per_page: PAGE_SIZE, page });
      values.push(...schema.array().parse(field ? z.looseObject({}).parse(data)[field] : data));
      if (!hasNextPage(headers)) return values;
    }
  }
}

export function hasNextPage({ link }: { link?: string }): boolean {
  return link?.includes('rel="next"') ?? false;
}
