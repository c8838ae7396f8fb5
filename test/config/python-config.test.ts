import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { pythonKeys } from '../../libs/config/schema.ts';
import { load, problemsOf } from './config-folder.ts';

const written = readFileSync(new URL('python-defaults.yaml', import.meta.url), 'utf8');

test("the prompt templates of the Python tool's own repository are named as missing", () => {
  expect(problemsOf(written)).toEqual([
    expect.stringMatching(/routing\.promptTemplate names .* Without this key/),
    expect.stringMatching(/routing\.spawnPromptTemplate names .* Without this key/),
  ]);
});

test("without those, the Python tool's config loads, with one line for each key that has no effect", () => {
  const { base, config, notes } = load(written.replace(/^.*romptTemplate: .*\n/gm, ''));
  expect(notes.map((note) => /^\S+c\.yaml:\d+: (\S+) .*$/.exec(note)?.[1]).sort()).toEqual(
    Object.keys(pythonKeys).sort(),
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
