import type { OutcomeOf } from '../../../libs/domain/inbox/runner-events.ts';
import {
  type AttachedFile,
  type Attachment,
  type CommentLink,
  type Place,
  placeOf,
} from '../../../libs/domain/work-item.ts';
import { inertInMarkdown } from '../../../libs/text/inert.ts';
import type { Decision } from './decision.ts';

/** Far more than the runner takes, so that it can say which it has left. */
const MOST_LISTED = 100;

/** For the runner to save. Only an authorized person's come here. */
export function filesOf(
  attachments: readonly Attachment[] | undefined,
  place: Place,
  comment?: CommentLink,
): AttachedFile[] | undefined {
  return attachments?.length
    ? attachments.slice(0, MOST_LISTED).map((each) => ({ ...each, place: placeOf(place), comment }))
    : undefined;
}

/** A file's name is its author's words, so the notice links to where it was attached. */
export function tellUnsavedFiles(decision: Decision, { files }: OutcomeOf<'files-unsaved'>): void {
  for (const { reason } of files) decision.log('attachment.unsaved', { reason });
  const lines = files.map(
    ({ comment, reason }) =>
      `- In ${comment?.url ? `[this comment](${comment.url})` : 'the thread or the description'}: ${inertInMarkdown(reason)}`,
  );
  const body = [
    `The agent gets the text, but not ${files.length === 1 ? 'one attached file' : `${files.length} attached files`}:`,
    '',
    ...new Set(lines),
  ];
  decision.notify({ kind: 'report', topic: 'attachments', body: body.join('\n') }, files[0]?.place);
}
