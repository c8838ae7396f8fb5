import { issueSchema } from '../payloads/objects.ts';
import { ifThere, PAGE_SIZE } from '../read-github.ts';
import { type Survey, ticketOf } from './survey.ts';

/** No listing announces a deletion or a transfer, so each watched item that is not among the open ones is asked for. */
export async function callRoll(survey: Survey): Promise<void> {
  const { reader, target, findings } = survey;
  const numbers = target.watched.flatMap(({ number, record: { item } }) =>
    item.repoId === findings.repository.id && item.number === number ? [number] : [],
  );
  const pages = Math.ceil((findings.repository.open_issues_count ?? 0) / PAGE_SIZE);
  const isListingCheaper = Math.max(pages, 1) < numbers.length;
  const open = isListingCheaper ? await ifThere(reader.all('/issues', issueSchema, { state: 'open' })) : [];
  if (!open) return;
  const listed = new Set(open.map(({ number }) => number));
  for (const number of numbers) if (!listed.has(number)) await ticketOf(survey, number);
}
