import { expect, test } from 'vitest';
import { NO_USAGE } from '../../libs/domain/usage.ts';
import { mergeBackup } from '../../libs/store/backup/merge.ts';
import { hashOf } from '../../libs/store/backup/snapshot.ts';
import { keys } from '../../libs/store/keys.ts';
import { started } from '../dispatcher/scene.ts';

const NOTHING = { messageIds: new Set<string>(), nodeIds: new Set<string>(), hasRestarted: () => false };
const DAY = '2026-01-02';
const hash = (...words) => ({ type: 'hash', words });
const snapshot = (record, turns: string, seen: string) => ({
  [keys.records]: hash('item', JSON.stringify(record)),
  [keys.usage(DAY)]: hash('item turns', turns),
  [keys.seen]: { type: 'zset', words: ['1', seen] },
});

test('a session that Redis has not lost keeps its links, its spending, its budget pause and what it has seen', () => {
  const old = started().record;
  const usage = { ...NO_USAGE, turns: 9 };
  const { provider, host, repoId, owner, repo } = old.item;
  const current = {
    ...old,
    pulls: [{ place: { provider, host, repoId, owner, repo, number: 8, kind: 'pull' } }],
    spending: { total: usage, latest: { day: DAY, usage } },
    session: { ...old.session, status: 'paused', heldAfter: 0, isOverBudget: true },
  };
  const { records, data } = mergeBackup(snapshot(old, '1', 'start'), snapshot(current, '9', 'approval'), NOTHING);
  expect(records.get('item')).toMatchObject({
    pulls: [{ place: { number: 8 } }],
    spending: current.spending,
    session: { status: 'paused', isOverBudget: true },
  });
  expect(hashOf(data, keys.usage(DAY)).get('item turns')).toBe('9');
  expect(data[keys.seen].words).toEqual(['1', 'start', '1', 'approval']);
});

test('an adopted agent takes the place of the backed-up session only if no other has begun since', () => {
  const old = started().record;
  const adopt = { conversationId: 'c', cwd: '/work' };
  const current = { ...old, session: { ...old.session, createdAt: old.session.createdAt + 1, adopt } };
  const adoptionAfter = (hasRestarted) =>
    mergeBackup(snapshot(old, '1', 'a'), snapshot(current, '1', 'b'), { ...NOTHING, hasRestarted }).records.get('item')
      .session.adopt;
  expect([adoptionAfter(() => false), adoptionAfter(() => true)]).toEqual([undefined, adopt]);
});

test('a pause from the ticket stays, though it was written in the same second as the start', () => {
  const old = started().record;
  const current = {
    ...old,
    control: { ...old.control, command: 'pause', commentId: `${old.control.commentId}0` },
    session: { ...old.session, status: 'paused', heldAfter: 0 },
  };
  const { records } = mergeBackup(snapshot(old, '1', 'a'), snapshot(current, '1', 'a'), NOTHING);
  expect(records.get('item').session.status).toBe('paused');
});
