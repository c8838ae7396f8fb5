import { parseArgs } from 'node:util';
import { FAULTS } from './faults.ts';
import { MUTANTS } from './mutants.ts';
import { seededRandom } from './random.ts';
import { type Result, runChaos } from './run.ts';

const RESUME_LIMIT_MS = 15_000;
const isOnGitHubOnly = (name: string) => /GitHub|as it posts|during/.test(name);
const ON_GITHUB = Object.keys(FAULTS).filter((name) => !name.includes('Gitea'));
/** Every fourth fault is Gitea's own death. */
const ON_GITEA = [...ON_GITHUB.filter((name) => !isOnGitHubOnly(name)), ...Array(5).fill('kill Gitea')];
/** A service that is killed during an errand needs no plain kill as well. */
const SHORT_ON_GITHUB = ON_GITHUB.filter((name) => !ON_GITHUB.some((other) => other.startsWith(`${name} during`)));
const SHORT_ON_GITEA = ['kill Gitea', 'kill ingest', 'kill Gitea', 'kill Redis'];
const SHORT = { comments: 500, sessions: 6, faults: SHORT_ON_GITHUB.length, minutes: 6, patienceMs: 25_000 };
const LONG = { comments: 10_000, sessions: 50, faults: 100, minutes: 40, patienceMs: 90_000 };

const flag = { type: 'boolean' } as const;
const { values: options } = parseArgs({
  options: {
    short: flag,
    gitea: flag,
    mutants: flag,
    seed: { type: 'string', default: '1' },
    only: { type: 'string' },
  },
});
const seed = Number(options.seed);
const isShort = options.short || options.mutants;
const [size, offered] = options.gitea
  ? isShort
    ? [{ ...SHORT, comments: 150, sessions: 4, faults: SHORT_ON_GITEA.length }, SHORT_ON_GITEA]
    : [{ ...LONG, comments: 2000, sessions: 10, faults: ON_GITEA.length }, ON_GITEA]
  : [isShort ? SHORT : LONG, isShort && !options.only ? SHORT_ON_GITHUB : ON_GITHUB];
const kinds = offered.filter((name) => name.includes(options.only ?? ''));
if (!Number.isInteger(seed)) throw new Error('--seed takes a whole number');
if (kinds.length === 0) throw new Error(`--only matches none of: ${[...new Set(offered)].join(', ')}`);

const stopping = new AbortController();
for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => stopping.abort(new Error(`got ${name}`)));
setTimeout(() => stopping.abort(new Error(`${size.minutes} minutes have passed`)), size.minutes * 60_000).unref();
const common = { seed, onGitea: options.gitea, signal: stopping.signal, report: console.log };

/** Prints the verdict, and tells whether every promise was kept. */
function judge({ problems, comments, notices, errands, redelivered, resumes, stoppedBy, disk }: Result): boolean {
  const found = Object.entries(problems);
  const [slowest] = resumes.toSorted((a, b) => b.ms - a.ms);
  console.log(
    `\nSeed ${seed}: ${comments} comments, ${notices} notices, ${errands} errands, ${resumes.length} faults (disk: ${disk}).`,
  );
  console.log(`${found.map(([name, list]) => `${list.length} ${name}`).join(', ')}.`);
  for (const [name, list] of found) for (const line of list.slice(0, 3)) console.log(`  ${name}: ${line}`);
  console.log(`${redelivered} labelled redeliveries after an agent's death.`);
  if (slowest) console.log(`Slowest to catch up: ${(slowest.ms / 1000).toFixed(1)} s, after "${slowest.fault}".`);
  if (stoppedBy) console.log(`Stopped early: ${stoppedBy}. What was still on its way counts as lost.`);
  return !stoppedBy && slowest.ms <= RESUME_LIMIT_MS && found.every(([, list]) => list.length === 0);
}

async function testProduct(): Promise<boolean> {
  const random = seededRandom(seed, 'plan');
  const faults: string[] = [];
  while (faults.length < size.faults) faults.push(...random.shuffle(kinds));
  return judge(await runChaos({ ...common, ...size, faults: faults.slice(0, size.faults) }));
}

async function testChecker(): Promise<boolean> {
  const mutants = MUTANTS.filter(({ faults }) => faults.some((name) => name.includes(options.only ?? '')));
  let caught = 0;
  for (const { name, patch, faults, symptom } of mutants) {
    console.log(`\nA build ${name}:`);
    const result = await runChaos({ ...common, comments: 20, sessions: 4, faults, patch, patienceMs: 20_000 });
    judge(result);
    stopping.signal.throwIfAborted();
    // A run that broke down before the fault that matters proves nothing.
    if (result.resumes.length >= faults.length && result.problems[symptom].length > 0) caught++;
  }
  console.log(`\nThe checker caught ${caught} of ${mutants.length} mutants.`);
  return caught > 0 && caught === mutants.length;
}

const passed = await (options.mutants ? testChecker() : testProduct()).catch((error) => console.error(error));
console.log(passed ? 'PASS' : 'FAIL');
process.exit(passed ? 0 : 1);
