import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { bundle, patched } from './bundle.ts';
import { MUTANTS } from './mutants.ts';

const { describeFailure, replay, simulate } = await bundle();

test('the two cores keep the promises through a short run that meets every kind of trouble', () => {
  const result = simulate(1, 8000);
  expect(result.failure && describeFailure(1, result)).toBeUndefined();
  expect([...result.reached.keys()]).toEqual(
    expect.arrayContaining([
      ...['briefing', 'prompt', 'mail'].map((way) => `a comment arrives by ${way}`),
      ...['hibernated', 'dead', 'closed'].map((phase) => `a session becomes ${phase}`),
      ...['storing and acting', 'acting and storing'].map((gap) => `the runner crashes between ${gap}`),
      ...['a labelled redelivery', 'an author is told: undelivered', 'a comment arrives after a pause'],
      ...['a call is allowed through the hook', "an outsider's answer", 'a second answer to a request'],
      ...['a command is overtaken', 'a session waits for a slot', 'a pull request is opened or updated'],
    ]),
  );
});

test("a mutant's failure is shrunk, and its steps fail again there but not in the product", async () => {
  const { patch, symptom } = MUTANTS.find(({ symptom }) => symptom === 'intruded');
  const mutant = await bundle(patch);
  const { problem, history, stepsBefore } = mutant.simulate(1, 8000).failure;
  expect(problem.symptom).toBe(symptom);
  expect(history.steps.length).toBeLessThan(Math.min(stepsBefore, 15));
  expect([mutant.replay(history).problem, replay(history).problem]).toEqual([problem, undefined]);
});

test('every mutant still fits the source', () => {
  for (const { patch } of MUTANTS) expect(() => patched(patch)).not.toThrow();
});

test('the checker imports nothing from outside its folder', () => {
  const folder = new URL('check/', import.meta.url);
  const source = readdirSync(folder).map((name) => readFileSync(new URL(name, folder), 'utf8'));
  expect(source.join('').match(/ from '(?!\.\/).*/g)).toBeNull();
});
