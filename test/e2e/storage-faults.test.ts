import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa, execaSync } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { outcomeOf } from '../admin/operator-cli.ts';
import { folderWith } from '../config/config-folder.ts';
import { redisProgram } from '../support/redis.ts';
import { createStack, startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';

async function doctorOn(stack, name) {
  const { checks } = JSON.parse((await stack.cli(['doctor', '--format', 'json'])).stdout);
  return checks
    .flatMap(({ check, status, detail, fix }) => (check === name ? `${status}: ${detail}; ${fix}` : []))
    .join();
}

test.runIf(redisProgram())(
  "a torn end of Redis's file is mended with a copy kept, and other damage is named",
  async () => {
    const stack = await startStack();
    onTestFinished(() => stack.close());
    const issue = await stack.startIssue();
    await stack.cli(['stop']);
    const folder = join(stack.stateRoot, 'redis');
    const names = readdirSync(folder, { recursive: true }).map(String);
    const file = join(
      folder,
      names.find((name) => name.endsWith('.aof')),
    );
    const sound = readFileSync(file);

    const middle = sound.indexOf('\r\n$', sound.length / 2) + 3;
    const spoilt = (text) => Buffer.concat([sound.subarray(0, middle), Buffer.from(text), sound.subarray(middle)]);
    // The second makes a value reach past the end of the file.
    for (const damaged of [spoilt('\0\0\r\n\0\0'), spoilt('900000')]) {
      writeFileSync(file, damaged);
      const named = `${file} is damaged.*check-aof --fix`;
      expect(await outcomeOf(stack, ['start'])).toMatch(new RegExp(`^1: .*${named}`));
      expect(await doctorOn(stack, 'redis')).toMatch(new RegExp(`^failed: .*${named}`));
      expect(readFileSync(file).equals(damaged)).toBe(true);
    }

    writeFileSync(file, sound);
    appendFileSync(file, Buffer.concat([Buffer.from('*1\r\n$5\r\nMULTI\r\n*3\r\n$3\r\nSE'), Buffer.alloc(4096)]));
    const torn = readFileSync(file);
    expect(await doctorOn(stack, 'redis')).toMatch(new RegExp(`^warning: ${file} .*mends that`));
    const started = await outcomeOf(stack, ['start']);
    expect(started).toMatch(/^0: .*power cut/s);
    const [, copy] = / and (\S+) is the file as it was/.exec(started);
    expect(readFileSync(copy).equals(torn)).toBe(true);
    await issue.comment('after the power cut');
    await stack.received(issue.ref, 'after the power cut');
    expect(stack.agents.starts(issue.ref)).toHaveLength(1);
  },
);

test.runIf(process.platform === 'linux')("compose's Redis has the zeros taken off before it starts", async () => {
  const sound = '*1\r\n$4\r\nPING\r\n';
  const data = folderWith({ 'appendonlydir/a.1.incr.aof': `${sound}\0\0\0`, 'appendonlydir/a.2.incr.aof': sound });
  const { command } = parse(readFileSync('docker-compose.yml', 'utf8'), { merge: true }).services.redis;
  const [mending] = command.at(-1).replaceAll('$$', '$').replaceAll('/data', data).split('exec redis-server');
  await execa('sh', ['-c', mending]);
  const read = (name) => readFileSync(join(data, name), 'utf8');
  expect([read('appendonlydir/a.1.incr.aof'), read('appendonlydir/a.2.incr.aof')]).toEqual([sound, sound]);
  expect(readdirSync(data).flatMap((name) => (name.startsWith('torn-') ? read(name) : []))).toEqual([`${sound}\0\0\0`]);
});

const MEGABYTES = 16;
const mayMount = process.getuid() === 0 && !execaSync('unshare', ['--mount', 'true'], { reject: false }).failed;

/** A stack with a small disk of its own at `below`, in its state root. */
async function onSmallDisk(below: string) {
  const stack = await createStack();
  const folder = join(stack.stateRoot, below);
  mkdirSync(folder, { recursive: true });
  await execa('mount', ['-t', 'tmpfs', '-o', `size=${MEGABYTES}m,mode=700`, 'tmpfs', folder]);
  const filler = join(folder, 'filler');
  onTestFinished(async () => {
    rmSync(filler, { force: true });
    await stack.cli(['stop']);
    await execa('umount', ['--lazy', folder]);
    await stack.close();
  });
  await stack.start();
  const issue = await stack.startIssue();
  function fill() {
    expect(() => writeFileSync(filler, Buffer.alloc(MEGABYTES * 2 ** 20))).toThrow('ENOSPC');
    // Files that we append to would still have the rest of their last page. The services write meanwhile, so this is last.
    for (const name of ['the-loop.log', 'events.jsonl'].map((log) => join(stack.stateRoot, 'logs', log)))
      if (existsSync(name)) expect(() => appendFileSync(name, '\n'.repeat(8192))).toThrow('ENOSPC');
  }
  return { stack, issue, fill, free: () => rmSync(filler), named: `the disk under ${folder} is full` };
}

test.runIf(mayMount)(
  'with the disk under the logs full, deliveries go on, also after a restart, and the disk is named',
  async () => {
    const { stack, issue, fill, free, named } = await onSmallDisk('logs');
    fill();
    await issue.comment('first words');
    await stack.received(issue.ref, 'first words');
    await until('audit to fail', async () => /^1: .*audit +unhealthy/s.test(await outcomeOf(stack, ['status'])));
    expect(await outcomeOf(stack, ['status'])).toContain(named);
    expect(await doctorOn(stack, 'disk')).toContain(`failed: ${named}`);
    expect(await outcomeOf(stack, ['restart'])).toContain(named);
    const { comment } = await issue.comment('second words');
    await stack.received(issue.ref, 'second words');
    free();
    await stack.logged('dispatch.succeeded', { comment_id: comment.nodeId });
    await until('all to be well', async () => (await stack.cli(['status'])).exitCode === 0);
  },
);

test.runIf(mayMount && redisProgram())(
  'with all of the state root full, webhooks get 503, and work goes on once there is room',
  async () => {
    const { stack, issue, fill, free, named } = await onSmallDisk('');
    fill();
    const { delivery } = await issue.comment(`while it was full ${'.'.repeat(8192)}`, { webhook: false });
    expect((await stack.github.deliver(delivery)).status).toBe(503);
    expect(await outcomeOf(stack, ['status'])).toContain(named);
    expect(await doctorOn(stack, 'disk')).toContain(`failed: ${named}`);
    free();
    await stack.github.deliver(delivery, { untilAccepted: true });
    await stack.received(issue.ref, 'while it was full');

    await stack.cli(['stop']);
    fill();
    expect(await outcomeOf(stack, ['start'])).toContain(named);
  },
);
