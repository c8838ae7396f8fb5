import { isAuthorized, isEarlier } from '../../../../libs/domain/hearing.ts';
import type { NewsOf } from '../../../../libs/domain/inbox/process-events.ts';
import type { CommentEdit } from '../../../../libs/domain/inbox/ticket-events.ts';
import type { Walked } from '../../../../libs/domain/process/state.ts';
import type { Actor } from '../../../../libs/domain/work-item.ts';
import { nodeNamed } from '../../../../libs/process/graph.ts';
import { namesPhases, readSelection } from '../../../../libs/process/words/checklist.ts';
import { fenced } from '../../../../libs/text/escape.ts';
import type { Decision } from '../decision.ts';
import { whyNotEntitled } from './entitled.ts';
import { step, tellTicket } from './walking.ts';

// Whoever has write access can tick a box in our comment, so each row is judged by who changed it.

type Edits = NonNullable<Walked['checklistEdits']>;

function changedRows(reply: string, checklist: string): string[] {
  const { skips, optIns } = readSelection(reply, checklist);
  return [...skips, ...optIns];
}

/** A row that was changed already stays whose it was. */
function afterEdit(edits: Edits, { body, editor }: { body: string; editor?: Actor }): Edits {
  return Object.fromEntries(changedRows('', body).map((id) => [id, edits[id] ?? { editor }]));
}

export function noteChecklistEdit(
  { ownAccount }: Decision,
  walked: Walked,
  { body, author, actor }: CommentEdit,
): void {
  const { checklistTag: tag, state } = walked;
  const isChecklist = tag && body.includes(tag) && author?.id === (ownAccount ?? author?.id);
  if (isChecklist && state.parked?.reason === 'selection')
    walked.checklistEdits = afterEdit(walked.checklistEdits ?? {}, { body, editor: actor });
}

export function onChecklist(decision: Decision, walked: Walked, news: NewsOf<'checklist'>): void {
  const { execute, checklist, revisions, error } = news;
  if (walked.state.parked?.reason !== 'selection') return;
  const keyword = `\`${decision.settings.control.keywords.execute}\``;
  const body = checklist?.body ?? '';
  const rows = changedRows(execute.body, body);
  const isOwnList = namesPhases(execute.body);
  const edits = revisions ? revisions.reduce(afterEdit, {}) : (walked.checklistEdits ?? {});
  const unknown = isOwnList ? [] : rows.filter((id) => !edits[id]);
  if (error !== undefined) {
    tellTicket(decision, `**The checklist could not be read.** Comment ${keyword} again.\n\n${fenced(error)}`);
  } else if (isEarlier(execute.writtenAt, checklist?.editedAt ?? 0)) {
    tellTicket(
      decision,
      `**The checklist was edited after the phases were chosen.** Look it over. Comment ${keyword} again.`,
    );
  } else if (unknown.length > 0) {
    const list = rows.map((id) => `- [${nodeNamed(id).optIn ? 'x' : ' '}] ${id}`).join('\n');
    tellTicket(
      decision,
      `**It is not known who edited the checklist, so nothing was chosen.** If its choice is yours, comment ${keyword} with these rows below it:\n\n${fenced(list)}`,
    );
  } else {
    const editorOf = (id: string): Actor | undefined => (isOwnList ? undefined : edits[id]?.editor);
    const counts = (id: string): boolean => {
      const { approves } = nodeNamed(id);
      if (isOwnList) return !approves || !execute.isBarred;
      const editor = editorOf(id);
      if (approves) return !whyNotEntitled(decision, editor, 'approve');
      return isAuthorized(editor, decision.settings.authorizedUsers) && !editor.isBot;
    };
    const editors = Object.fromEntries(rows.map((id) => [id, editorOf(id)?.login ?? execute.by]));
    const [by, at] = [{ kind: 'person', login: execute.by } as const, decision.circumstances.now];
    walked.checklistEdits = undefined;
    step(decision, walked, {
      type: 'execute',
      at,
      by,
      body: execute.body,
      checklist: body,
      editors,
      barred: rows.filter((id) => !counts(id)),
    });
  }
}
