import type { NewsOf, ProcessNews } from '../../../libs/domain/inbox/process-events.ts';
import type { ThreadComment, ThreadEvent } from '../../../libs/domain/inbox/ticket-events.ts';
import type { ProcessLookup } from '../../../libs/domain/lookup.ts';
import { type Place, type Repository, workItemId } from '../../../libs/domain/work-item.ts';
import type { Platforms } from '../../../libs/platform/connect.ts';
import { failureOf } from '../../../libs/platform/errors.ts';
import { withAllLogins } from '../../../libs/platform/objects.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import { HARNESS_CONFIG_PATH } from '../../../libs/repo-config/schema.ts';
import { decodeText } from '../../../libs/text/decode.ts';
import { readPullFacts } from './pull-facts.ts';

/**
 * What was written on the ticket and on its pull requests, oldest first. A pull request that cannot be read costs only
 * its own part, unless another attempt might still get it.
 */
export async function readThread(
  platforms: Platforms,
  { place, pulls = [] }: { place: Place; pulls?: Place[] },
  isLastAttempt: boolean,
): Promise<Pick<ThreadEvent, 'comments' | 'error'>> {
  const comments: ThreadComment[] = await platforms.tracker(place).readComments(place);
  let error: string | undefined;
  for (const pull of pulls) {
    try {
      const reviews = await readReviews(platforms, pull);
      if (workItemId(pull) === workItemId(place)) comments.push(...reviews);
      else
        comments.push(
          ...[...(await platforms.tracker(pull).readComments(pull)), ...reviews].map((each) => ({ ...each, pull })),
        );
    } catch (thrown) {
      const failure = failureOf(thrown);
      if (failure.kind === 'rate-limited' || (failure.kind === 'transient' && !isLastAttempt)) throw thrown;
      error = `${formatRef(pull)}: ${failure.error}`;
    }
  }
  return { comments: comments.sort((a, b) => a.createdAt - b.createdAt), error };
}

/** Each review, then its inline comments. Nobody could read those before it was submitted. */
async function readReviews(platforms: Platforms, pull: Place): Promise<ThreadComment[]> {
  const { pulls } = platforms.codeHost(pull);
  if (!pulls) return [];
  const reviews = await pulls.listReviews(pull);
  const inline = await pulls.listInlineComments(pull);
  const authors = [...reviews, ...inline].map(({ author }) => author);
  return [
    ...reviews.flatMap((review) => [
      review,
      ...inline
        .filter(({ reviewId }) => reviewId === review.reviewId)
        .map((comment) => ({ ...comment, createdAt: review.createdAt })),
    ]),
    ...inline.filter(({ reviewId }) => reviewId === undefined),
  ].map((remark) => ({ ...remark, author: withAllLogins(remark.author, authors) }));
}

export async function askForProcess(platforms: Platforms, question: ProcessLookup): Promise<ProcessNews> {
  switch (question.kind) {
    case 'harness-config':
      return { kind: question.kind, generation: question.generation, ...(await readConfig(platforms, question.place)) };
    case 'checklist': {
      const { place, tag, execute } = question;
      const posted = (await platforms.tracker(place).readComments(place)).find(({ body }) => body.includes(tag));
      const editedAt = posted?.updatedAt && posted.updatedAt > posted.createdAt ? posted.updatedAt : undefined;
      const revisions = posted && (await platforms.tracker(place).readRevisions?.(place, posted));
      return { kind: question.kind, execute, checklist: posted && { body: posted.body, editedAt }, revisions };
    }
    case 'pull-files':
      return {
        kind: question.kind,
        approval: question.approval,
        ...(await readPullFacts(platforms, question.pulls, question.sources)),
      };
  }
}

/** The answer when the platform gives none. */
export function unanswered(question: ProcessLookup, error: string): ProcessNews {
  return question.kind === 'pull-files'
    ? { kind: question.kind, approval: question.approval, objections: [], gone: [], words: {}, error }
    : { ...question, error };
}

async function readConfig(
  platforms: Platforms,
  code: Repository,
): Promise<Pick<NewsOf<'harness-config'>, 'text' | 'error'>> {
  const file = await platforms.codeHost(code).readFile(code, HARNESS_CONFIG_PATH);
  if (file === 'absent') return {};
  return file === 'not-a-small-file' ? { error: 'It is not a file of under 1 MB.' } : { text: decodeText(file) };
}
