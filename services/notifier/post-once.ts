import type { Octokit } from '@octokit/rest';
import type { Notice } from '../../libs/domain/notice.ts';
import type { Entry } from '../../libs/queue/lane.ts';
import { stamp } from '../../libs/text/marker.ts';
import { noticeText } from './wording/notice-text.ts';

/** Allows for our clock being ahead of GitHub's. */
const CLOCK_SKEW_MS = 3_600_000;

/**
 * Posts a notice and returns its URL. An earlier try may have been carried out although it looked failed, so
 * each comment holds its entry's id, and a retry looks for that first.
 */
export async function postOnce(github: Octokit, { id, at, payload }: Entry<Notice>, isRetry: boolean): Promise<string> {
  const { owner, repo, number: issue_number } = payload.place;
  const tag = `<!-- the-loop:notice:${id} -->`;
  if (isRetry) {
    const since = new Date(at - CLOCK_SKEW_MS).toISOString().replace(/\.\d+/, '');
    const recent = await github.paginate(github.issues.listComments, {
      owner,
      repo,
      issue_number,
      since,
      per_page: 100,
    });
    const posted = recent.find(({ body }) => body?.includes(tag));
    if (posted) return posted.html_url;
  }
  const body = `${stamp(noticeText(payload)).trimEnd()}\n${tag}`;
  return (await github.issues.createComment({ owner, repo, issue_number, body })).data.html_url;
}
