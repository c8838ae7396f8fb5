import { expect, test } from 'vitest';
import { BACKLOG_LIMIT } from '../../services/dispatcher/decide/send.ts';
import { comment, started } from '../dispatcher/scene.ts';

test('a full backlog refuses comments, says so once each time that it fills, and still obeys commands', () => {
  const item = started();
  const withBacklog = (backlog, second, body) => {
    Object.assign(item.given, { backlog });
    item.play(comment(second, body));
  };
  const notices = () => item.all('notice').filter(({ content }) => content.topic === 'backlog').length;

  withBacklog(BACKLOG_LIMIT - 1, 11, 'Fits');
  withBacklog(BACKLOG_LIMIT, 12, 'Too many');
  withBacklog(BACKLOG_LIMIT, 13, 'Still too many');
  expect([item.lastReason(), notices()]).toEqual(['backlog-full', 1]);

  withBacklog(0, 14, 'Fits again');
  withBacklog(BACKLOG_LIMIT, 15, 'Too many again');
  expect([item.texts(), notices()]).toEqual([['Fits', 'Fits again'], 2]);

  withBacklog(BACKLOG_LIMIT, 16, 'the-loop pause');
  expect(item.status()).toBe('paused');
});
