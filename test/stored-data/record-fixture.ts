import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connectWorker } from '../../libs/store/connect.ts';
import { FORMAT_VERSION } from '../../libs/store/keys.ts';
import { LABEL, startStack } from '../support/stack.ts';
import { takeSnapshot } from './snapshot.ts';

// Run once for each new format version: `node --import tsx test/stored-data/record-fixture.ts`.
// The fixture of a released format is never recorded again.

const folder = join(import.meta.dirname, `format-${FORMAT_VERSION}`);
mkdirSync(folder);
const stack = await startStack({ mode: 'services' });
const redis = connectWorker(stack.redis.url);
try {
  const [active, paused, closed] = [await stack.startIssue(), await stack.startIssue(), await stack.startIssue()];
  const { comment } = await active.comment('delivered before');
  await stack.logged('dispatch.succeeded', { comment_id: comment.nodeId });
  await paused.comment('the-loop pause');
  await paused.comment('held by the pause');
  await closed.close();
  await stack.logged('session.closed');
  writeFileSync(join(stack.logDir, 'broken'), '');
  await stack.repo.openIssue({ labels: [LABEL] }).comment('the-loop start');
  await stack.logged('poll.giveup_reported');
  rmSync(join(stack.logDir, 'broken'));

  // Each service that stops leaves work in its queue.
  await stack.services.kill('notifier', 'SIGTERM');
  await stack.services.kill('tmux-runner', 'SIGTERM');
  await stack.repo.openIssue().comment('the-loop start');
  await stack.logged('control.rejected');
  const waiting = await active.comment('waiting in the outbox');
  await stack.logged('dispatch.queued', { comment_id: waiting.comment.nodeId });
  for (const name of ['dispatcher', 'audit', 'admin']) await stack.services.kill(name, 'SIGTERM');
  await active.comment('waiting in the inbox');
  await stack.services.kill('ingest', 'SIGTERM');

  const neutral = (text: string) => text.replaceAll(stack.dir, '/srv/the-loop');
  const commands = (await takeSnapshot(redis)).map((command) => `${JSON.stringify(command)}\n`);
  writeFileSync(join(folder, 'redis.jsonl'), neutral(commands.join('')));
  writeFileSync(join(folder, 'events.jsonl'), neutral(readFileSync(stack.eventLog, 'utf8')));
} finally {
  redis.disconnect();
  await stack.close();
}
