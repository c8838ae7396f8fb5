import { parseArgs } from 'node:util';
import { FAULTS, UPGRADE } from './faults/all.ts';
import { MUTANTS } from './mutants.ts';
import { dealRounds } from './plan.ts';
import { seededRandom } from './random.ts';
import { type Result, runChaos, seconds } from './run.ts';
import { MAY_MOUNT } from './small-disk.ts';

/** After an upgrade, every agent with hooks is resumed in the sandbox. */
const limitMs = (faults: string[]) => (faults.includes(UPGRADE) ? 60_000 : 15_000);
const isOnGitHubOnly = (name: string) => name === UPGRADE || /GitHub|as it posts|during|lose a runner/.test(name);
const ON_GITHUB = Object.keys(FAULTS).filter((name) => !name.includes('Gitea'));
/** Every fourth fault is Gitea's own death. */
const ON_GITEA = [...ON_GITHUB.filter((name) => !isOnGitHubOnly(name)), ...Array(5).fill('kill Gitea')];
/** A service that is killed during an errand needs no plain kill as well. */
const SHORT_ON_GITHUB = ON_GITHUB.filter(
  (name) => name !== UPGRADE && !ON_GITHUB.some((other) => other.startsWith(`${name} during`)),
);
/** The quick ones that leave the agents alone fit beside most others, and come twice as often. */
const LONG_ON_GITHUB = ON_GITHUB.flatMap((name) =>
  name === UPGRADE || FAULTS[name].isSlow || FAULTS[name].parts.includes('agents') ? [name] : [name, name],
);
const SHORT_ON_GITEA = ['kill Gitea', 'kill ingest', 'kill Gitea', 'kill Redis'];
const SHORT = { comments: 500, repositories: 1, sessions: 6, together: 3, patienceMs: 25_000 };
const LONG = { comments: 10_000, repositories: 5, sessions: 10, together: 3, patienceMs: 90_000 };
const GITEA = { repositories: 1, together: 1 };

const [flag, text] = [{ type: 'boolean' }, { type: 'string' }] as const;
const { values: options } = parseArgs({
  options: {
    ...{ short: flag, gitea: flag, mutants: flag, seed: text, comments: text, faults: text },
    only: { ...text, multiple: true },
  },
});

function numberIn(name: 'seed' | 'comments' | 'faults', usual: number, least = 1): number {
  const number = Number(options[name] ?? usual);
  if (!Number.isInteger(number) || number < least) throw new Error(`--${name} takes a whole number from ${least}`);
  return number;
}

const isChosen = (name: string) => options.only?.some((part) => name.includes(part)) ?? true;
const isShort = options.short || options.mutants;
const [size, offered] = options.gitea
  ? isShort
    ? [{ ...SHORT, ...GITEA, comments: 150, sessions: 4 }, options.only ? ON_GITEA : SHORT_ON_GITEA]
    : [{ ...LONG, ...GITEA, comments: 2000 }, ON_GITEA]
  : [isShort ? SHORT : LONG, options.only ? ON_GITHUB : isShort ? SHORT_ON_GITHUB : LONG_ON_GITHUB];
const kinds = offered.filter(isChosen);
if (kinds.length === 0) throw new Error(`--only matches none of: ${[...new Set(offered)].join(', ')}`);
const seed = numberIn('seed', 1, 0);
const comments = numberIn('comments', size.comments);
const faults = numberIn('faults', isShort || options.gitea ? kinds.length : 100);
const minutes = Math.ceil(6 + faults / 4 + comments / 5000);

const stopping = new AbortController();
for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => stopping.abort(new Error(`got ${name}`)));
setTimeout(() => stopping.abort(new Error(`${minutes} minutes have passed`)), minutes * 60_000).unref();
const common = { ...size, seed, onGitea: options.gitea, signal: stopping.signal, report: console.log };

/** Prints the verdict, and tells whether every promise was kept. */
function judge({ problems, comments, notices, errands, redelivered, resumes, stoppedBy }: Result): boolean {
  const found = Object.entries(problems);
  const byTime = resumes.filter(({ faults }) => !faults.includes(UPGRADE)).sort((a, b) => b.ms - a.ms);
  const late = resumes.filter(({ faults, ms }) => ms > limitMs(faults));
  const [slowest, median] = [byTime[0], byTime[byTime.length >> 1]];
  const inflicted = `${resumes.flatMap((each) => each.faults).length} faults in ${resumes.length} rounds`;
  const disk = MAY_MOUNT ? 'a full tmpfs' : "a file size limit, and none under the runner's state";
  console.log(
    `\nSeed ${seed}: ${comments} comments, ${notices} notices, ${errands} errands, ${inflicted} (disk: ${disk}).`,
  );
  console.log(`${found.map(([name, list]) => `${list.length} ${name}`).join(', ')}.`);
  for (const [name, list] of found) for (const line of list.slice(0, 3)) console.log(`  ${name}: ${line}`);
  console.log(`${redelivered} labelled redeliveries after an agent's death.`);
  if (slowest) {
    const times = `median ${seconds(median.ms)} s, slowest ${seconds(slowest.ms)} s`;
    console.log(`Time to catch up: ${times}, after "${slowest.faults.join(' + ')}".`);
  }
  for (const { faults, ms } of late) console.log(`  over the limit: ${seconds(ms)} s after "${faults.join(' + ')}"`);
  if (stoppedBy) console.log(`Stopped early: ${stoppedBy}. What was still on its way counts as lost.`);
  return !stoppedBy && late.length === 0 && found.every(([, list]) => list.length === 0);
}

async function testProduct(): Promise<boolean> {
  // It can happen only once, and the last release knows too little for most other faults.
  const first = kinds.includes(UPGRADE) ? [[UPGRADE]] : [];
  const others = kinds.filter((name) => name !== UPGRADE);
  const rest = dealRounds(others, others.length && faults - first.length, size.together, seededRandom(seed, 'plan'));
  return judge(await runChaos({ ...common, comments, rounds: [...first, ...rest] }));
}

async function testChecker(): Promise<boolean> {
  const mutants = MUTANTS.filter(({ faults }) => faults.some(isChosen));
  let caught = 0;
  for (const { name, patch, faults, symptom } of mutants) {
    console.log(`\nA build ${name}:`);
    const rounds = faults.map((fault) => [fault]);
    const result = await runChaos({ ...common, comments: 20, sessions: 4, rounds, patch, patienceMs: 20_000 });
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
