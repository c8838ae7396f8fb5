import { readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { bundle } from './bundle.ts';
import { MUTANTS } from './mutants.ts';

const { values: options } = parseArgs({
  options: {
    seed: { type: 'string', default: '1' },
    steps: { type: 'string', default: '1000000' },
    mutants: { type: 'boolean' },
    replay: { type: 'boolean' },
  },
});
const [seed, steps] = [Number(options.seed), Number(options.steps)];
if (!Number.isInteger(seed)) throw new Error('--seed takes a whole number');
if (!Number.isInteger(steps) || steps < 1) throw new Error('--steps takes a whole number above 0');

process.setSourceMapsEnabled(true);
const { describeFailure, replay, simulate } = await bundle();

function testProduct(): boolean {
  const result = simulate(seed, steps);
  for (const [state, count] of [...result.reached].sort()) console.log(`${String(count).padStart(8)}  ${state}`);
  const took = `${result.steps} steps in ${result.histories} histories took ${Math.round(process.uptime())} s`;
  console.log(`\n${result.failure ? describeFailure(seed, result) : `Seed ${seed}: ${took}, and broke no promise.`}`);
  return !result.failure;
}

async function testChecker(): Promise<boolean> {
  let caught = 0;
  for (const { name, patch, symptom } of MUTANTS) {
    const result = (await bundle(patch)).simulate(seed, steps);
    console.log(`\n${name}:\n${result.failure ? describeFailure(seed, result) : 'No promise was broken.'}`);
    if (result.failure?.problem.symptom === symptom) caught++;
    else console.log(`Not caught: its symptom is ${symptom}.`);
  }
  console.log(`\nThe checker caught ${caught} of ${MUTANTS.length} mutants.`);
  return caught === MUTANTS.length;
}

function testHistory(): boolean {
  const { problem } = replay(JSON.parse(readFileSync(0, 'utf8')), console.log);
  if (problem) console.log(`\n${problem.symptom}: ${problem.detail}`);
  return !problem;
}

const passed = options.replay ? testHistory() : options.mutants ? await testChecker() : testProduct();
console.log(passed ? 'PASS' : 'FAIL');
process.exitCode = passed ? 0 : 1;
