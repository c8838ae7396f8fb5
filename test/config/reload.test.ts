import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { liveConfig } from '../../libs/config/live-config.ts';
import { until } from '../support/until.ts';
import { load } from './config-folder.ts';

const HEAD = 'polling:\n  intervalSeconds: 30\n';
const withUsers = (users) => `${HEAD}routing:\n  authorizedUsers: [${users}]\n`;

function follow() {
  const loaded = load(withUsers('maintainer, reviewer'));
  const reloads = [];
  const { config, settledConfig } = liveConfig(loaded, { HOME: '/home/operator' }, (reload) => reloads.push(reload));
  const reported = (count) => until('a report', () => config() && reloads[count - 1]);
  return { file: loaded.file, before: loaded.config, config, settledConfig, reloads, reported };
}

test('a file renamed into place applies to the very next event', async () => {
  const { file, config, settledConfig, reloads } = follow();
  writeFileSync(`${file}.new`, withUsers('maintainer'));
  renameSync(`${file}.new`, file);
  expect((await settledConfig()).routing.authorizedUsers).toHaveLength(1);
  expect(config().routing.authorizedUsers).toHaveLength(1);
  expect(reloads).toMatchObject([{ outcome: 'reloaded', changed: ['routing.authorizedUsers'], needsRestart: [] }]);
});

test('poll sources reload, and keys that need a restart keep their values', async () => {
  const { file, before, config, reported } = follow();
  const edited = withUsers('maintainer, reviewer').replace(HEAD, `${HEAD}  sources: [{repos: [acme/shop]}]\n`);
  writeFileSync(file, `${edited}service: {port: 1}\nstate: {root: elsewhere}\n`);
  const { changed, needsRestart } = await reported(1);
  expect(changed).toEqual(['polling.sources']);
  expect(needsRestart).toEqual(expect.arrayContaining(['service.port', 'state.root']));
  expect({ ...config(), polling: before.polling }).toEqual(before);
});

test.each(['routing: [\n', 'ruoting: {}\n', '', '# nothing\n', undefined])(
  '%j keeps the last good config',
  async (text) => {
    const { file, before, config, reloads, reported } = follow();
    if (text === undefined) rmSync(file);
    else writeFileSync(file, text);
    expect(await reported(1)).toMatchObject({ outcome: 'refused', error: expect.stringContaining(file) });
    expect(config()).toBe(before);
    expect(reloads).toHaveLength(1);
    writeFileSync(file, withUsers('maintainer, reviewer'));
    expect(await reported(2)).toMatchObject({ outcome: 'reloaded', changed: [] });
  },
);

test('a valid first half is taken only if the rest never comes', async () => {
  const { file, before, settledConfig, reported } = follow();
  writeFileSync(file, HEAD);
  expect(await settledConfig()).toBe(before);
  expect((await reported(1)).changed).toEqual(['routing.authorizedUsers']);
});

test('waiting for an edit lets other work run, and takes an edit made meanwhile', async () => {
  const { file, settledConfig } = follow();
  writeFileSync(file, withUsers('reviewer'));
  const settled = settledConfig();
  queueMicrotask(() => writeFileSync(file, withUsers('maintainer')));
  expect((await settled).routing.authorizedUsers).toEqual(['maintainer']);
});

test('a file that is never left alone does not hold events up for good', async () => {
  const { file, before, settledConfig } = follow();
  const rewrite = () => writeFileSync(file, withUsers('maintainer, reviewer'));
  rewrite();
  const writer = setInterval(rewrite, 5);
  onTestFinished(() => clearInterval(writer));
  expect(await settledConfig()).toEqual(before);
});
