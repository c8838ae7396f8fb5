import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { pythonKeys } from '../../libs/config/python-keys.ts';
import { load } from './config-folder.ts';

test("the Python tool's config loads, with one line for each key that has no effect", () => {
  const { base, config, notes } = load(readFileSync(new URL('python-defaults.yaml', import.meta.url)));
  expect(notes.map((note) => /^\S+c\.yaml:\d+: (\S+) .*$/.exec(note)?.[1]).sort()).toEqual(
    [...Object.keys(pythonKeys.ignored), 'routing.promptTemplate', 'routing.spawnPromptTemplate'].sort(),
  );
  expect(config.routing).toMatchObject({
    enabled: false,
    spawnWorkdir: base,
    promptTemplate: undefined,
    spawnPromptTemplate: undefined,
    workspace: { root: undefined },
  });
  expect(config).not.toHaveProperty('channels');
});

test('an event list that cannot work as written draws a note', () => {
  expect(load('webhooks: {ghWebhook: {events: [issues, push]}}').notes).toEqual([
    expect.stringContaining('lists push'),
    expect.stringContaining('leaves out pull_request'),
  ]);
});
