import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { type AddressInfo, connect, createServer } from 'node:net';
import { join } from 'node:path';
import { execa } from 'execa';
import { parse, stringify } from 'yaml';
import { SERVICES } from '../../support/service-processes.ts';
import type { Scene } from '../scene.ts';
import type { Fault } from './fault.ts';

/** When the migration is killed: at which command, whether Redis still gets that, and the format that must be left. */
const KILLS = [
  { command: 'dump', isSent: false, format: '1' },
  { command: 'exec', isSent: false, format: '1' },
  { command: 'exec', isSent: true, format: '2' },
];

/** The run has begun on the last release. That is stopped with work in its queues, and people write on. */
export const upgrade: Fault = {
  parts: [],
  async inflict(scene) {
    const { stack, traffic, redis, wait } = scene;
    const stop = (...names: string[]) => Promise.all(names.map((name) => stack.services.kill(name, 'SIGTERM')));
    const write = () =>
      Promise.all([
        ...scene.issues.map((issue) => traffic.comment(issue, 'webhook')),
        traffic.refusal(scene.anyIssue(), 'webhook'),
      ]);
    const first = await write();
    await wait('the last release to deliver', () => traffic.missing(first).length === 0);
    await stop('audit', 'notifier', 'tmux-runner');
    await write();
    await stop('dispatcher');
    await write();
    await stop('ingest', 'admin');
    await write();

    scene.install();
    for (const { command, isSent, format } of KILLS) {
      await killInMigration(scene, command, isSent);
      const left = await redis.get('the-loop:format');
      if (left !== format) throw new Error(`a kill at ${command} left format ${left}, not ${format}`);
    }
    return () => Promise.all(SERVICES.map(scene.startService));
  },
};

/** Runs a service through a relay, which passes on all that comes before the command, and then kills it. */
async function killInMigration({ stack, dist }: Scene, command: string, isSent: boolean): Promise<void> {
  const url = new URL(stack.redis?.url ?? '');
  const port = Number(url.port);
  const encoded = `\r\n$${command.length}\r\n${command}\r\n`;
  let cut: Promise<unknown> | undefined;
  const relay = createServer((client) => {
    const server = connect(port, '127.0.0.1').on('error', () => {});
    server.on('data', (chunk) => cut || client.write(chunk));
    client.on('error', () => {}).on('close', () => server.end());
    client.on('data', (chunk) => {
      if (cut) return;
      const at = chunk.toString('latin1').toLowerCase().indexOf(encoded);
      if (at < 0) return void server.write(chunk);
      cut = new Promise((resolve) => server.once('close', resolve));
      server.write(chunk.subarray(0, isSent ? at + encoded.length : at));
      service.kill('SIGKILL');
    });
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  url.port = String((relay.address() as AddressInfo).port);
  const config = join(stack.dir, 'migrating.yaml');
  writeFileSync(config, stringify({ ...parse(readFileSync(stack.configFile, 'utf8')), redis: { url: url.href } }));
  const options = { env: stack.env, extendEnv: false, reject: false, all: true, timeout: 40_000 };
  const service = execa(process.execPath, [join(dist, 'admin.js'), '--config', config], options);
  const { all } = await service;
  relay.close();
  if (!cut) throw new Error(`the migration never sent ${command}:\n${all}`);
  await cut;
}
