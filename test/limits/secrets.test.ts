import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { createOrigin } from '../support/git.ts';
import { ADMIN_TOKEN, LABEL, startStack, WEBHOOK_SECRET } from '../support/stack.ts';
import { until } from '../support/until.ts';

test('no secret shows in logs, the event log, Bull Board, replies, notices or arguments', async () => {
  const stack = await startStack({ mode: 'services', config: { routing: { spawnWorkdir: undefined } } });
  onTestFinished(stack.close);
  const repo = stack.github.createRepo('acme/secrets', { cloneUrl: await createOrigin(stack.dir) });
  const issue = await stack.startIssue({}, repo);
  const sessionToken = stack.agents.starts(issue.ref)[0].env.THE_LOOP_SESSION_TOKEN;
  const redisPassword = new URL(stack.redis.url).password;
  const secrets = [WEBHOOK_SECRET, ADMIN_TOKEN, stack.github.token, redisPassword, sessionToken];
  const shown: Record<string, string> = {};

  async function ask(url: string, token: string, body?: string) {
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
    const response = await fetch(url, { method: body ? 'POST' : 'GET', headers, body });
    const text = await response.text();
    shown[`reply ${Object.keys(shown).length} from ${url}`] = JSON.stringify([...response.headers]) + text;
    return { status: response.status, text };
  }
  const admin = (path: string, token = ADMIN_TOKEN, body?: string) => ask(stack.adminUrl + path, token, body);

  // GitHub refuses us, and a clone fails.
  await stack.logged('session.announced');
  const mend = stack.github.fail({ path: /./, status: 401, times: Infinity });
  await issue.comment('the-loop pause\nthe-loop stop');
  await stack.logged('notice.failed');
  await admin('/api/v1/status');
  mend();
  const gone = stack.github.createRepo('acme/gone', { cloneUrl: join(stack.dir, 'gone.git') });
  await gone.openIssue({ labels: [LABEL] }).comment('the-loop start');
  await stack.logged('poll.giveup_reported');

  // Callers get it wrong.
  expect((await ask(stack.webhookUrl, WEBHOOK_SECRET, '{}')).status).toBe(401);
  expect((await admin('/api/v1/sessions', `${ADMIN_TOKEN}x`)).status).toBe(401);
  expect((await admin('/api/v1/sessions/reset', sessionToken, '{}')).status).toBe(403);
  expect((await admin('/api/v1/sessions/reset', ADMIN_TOKEN, '{"ref":')).status).toBe(400);

  const { queues } = JSON.parse((await admin('/queues/api/queues')).text);
  expect(queues.length).toBeGreaterThan(0);
  for (const { name } of queues) await admin(`/queues/api/queues?activeQueue=${encodeURIComponent(name)}`);
  for (const path of ['/queues/api/redis/stats', '/metrics', '/api/v1/sessions', '/api/v1/deliveries'])
    await admin(path);

  // Other runs may share the host, and the fixed secrets with it, so only this stack's processes count.
  const processes = (await execa('ps', ['-A', '-ww', '-o', 'ppid=,args='])).stdout.split('\n');
  const isOurs = (line: string) => line.includes(stack.dir) || Number.parseInt(line, 10) === process.pid;
  // The Redis is the test's own, started with its password.
  shown.arguments = processes.filter((line) => isOurs(line) && !/(redis|valkey)-server/.test(line)).join('\n');
  expect(shown.arguments).toContain('scripted-agent');
  shown['pane commands'] = await stack.tmux.run('list-panes', '-a', '-F', '#{pane_start_command}');

  // Redis is away, and then refuses the password.
  await stack.redis.kill();
  shown['webhook reply'] = (await issue.comment('Anyone there?')).body;
  expect(shown['webhook reply']).toContain('unavailable');
  expect((await admin('/api/v1/sessions')).status).toBe(503);
  await admin('/api/v1/status');
  await admin('/queues/api/queues');
  shown.health = await (await stack.services.health('dispatcher')).text();
  await stack.redis.restart();
  stack.configure({ redis: { url: stack.redis.url.replace(redisPassword, `${redisPassword}x`) } });
  await stack.services.start('dispatcher#2').catch(() => {});
  const log = join(stack.dir, 'dispatcher#2.log');
  await until(
    'the refusal to be logged',
    () => existsSync(log) && /password|WRONGPASS/i.test(readFileSync(log, 'utf8')),
  );

  for (const name of readdirSync(stack.dir).filter((each) => each.endsWith('.log')))
    shown[name] = readFileSync(join(stack.dir, name), 'utf8');
  shown['event log'] = readFileSync(stack.eventLog, 'utf8');
  shown.notices = issue
    .posted()
    .map(({ body }) => body)
    .join('\n');
  const leaks = Object.entries(shown).flatMap(([place, text]) =>
    text.split('\n').flatMap((line) => (secrets.some((secret) => line.includes(secret)) ? `${place}: ${line}` : [])),
  );
  expect(leaks).toEqual([]);
});
