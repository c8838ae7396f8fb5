import type { Octokit } from '@octokit/rest';
import { z } from 'zod';
import { decodeConfigText } from '../../../libs/config/yaml/read-config-text.ts';
import type { NewsOf, ProcessNews } from '../../../libs/domain/inbox/process-events.ts';
import type { ProcessLookup } from '../../../libs/domain/lookup.ts';
import type { Place } from '../../../libs/domain/work-item.ts';
import { statusOf } from '../../../libs/platform/github/classify-failure.ts';
import { HARNESS_CONFIG_PATH } from '../../../libs/repo-config/schema.ts';
import { RepositoryReader } from '../read-github.ts';
import { readConversation } from './read-thread.ts';

const fileSchema = z.object({ type: z.literal('file'), encoding: z.literal('base64'), content: z.string() });
const changedFileSchema = z.object({ filename: z.string(), previous_filename: z.string().optional() });
/** GitHub lists no more of a pull request's files than this. */
const LISTED_FILES = 3000;

export async function askForProcess(github: Octokit, question: ProcessLookup): Promise<ProcessNews> {
  switch (question.kind) {
    case 'harness-config':
      return { kind: question.kind, generation: question.generation, ...(await readConfig(github, question.place)) };
    case 'checklist': {
      const posted = (await readConversation(github, question.place)).find(({ body }) => body.includes(question.tag));
      const editedAt = posted?.updatedAt && posted.updatedAt > posted.createdAt ? posted.updatedAt : undefined;
      return { kind: question.kind, execute: question.execute, checklist: posted && { body: posted.body, editedAt } };
    }
    case 'pull-files':
      return { kind: question.kind, approval: question.approval, paths: await readPaths(github, question.pulls) };
  }
}

/** The answer when GitHub gives none. */
export function unanswered(question: ProcessLookup, error: string): ProcessNews {
  return question.kind === 'pull-files' ? question : { ...question, error };
}

/** With no `ref`, GitHub reads the default branch. */
async function readConfig(github: Octokit, place: Place): Promise<Pick<NewsOf<'harness-config'>, 'text' | 'error'>> {
  try {
    const { data } = await new RepositoryReader(github, place).request(`/contents/${HARNESS_CONFIG_PATH}`);
    const file = fileSchema.safeParse(data).data;
    return file
      ? { text: decodeConfigText(Buffer.from(file.content, 'base64')) }
      : { error: 'It is not a file of under 1 MB.' };
  } catch (thrown) {
    if (statusOf(thrown) === 404) return {};
    throw thrown;
  }
}

async function readPaths(github: Octokit, pulls: readonly Place[]): Promise<string[] | undefined> {
  const paths: string[] = [];
  for (const pull of pulls) {
    const files = await new RepositoryReader(github, pull).all(`/pulls/${pull.number}/files`, changedFileSchema);
    if (files.length >= LISTED_FILES) return undefined;
    paths.push(...files.flatMap(({ filename, previous_filename }) => [filename, previous_filename ?? filename]));
  }
  return [...new Set(paths)];
}
