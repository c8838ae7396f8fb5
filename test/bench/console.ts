import { redisUrlOf } from '../../libs/runtime/stored-secrets.ts';
import { connectWorker } from '../../libs/store/connect.ts';
import { createStore } from '../../libs/store/store.ts';
import { launchChromium, openTab, signIn } from '../heavy/browser.ts';
import { seedWorkItems } from '../support/seed.ts';
import { ADMIN_TOKEN, type Stack, startStack } from '../support/stack.ts';
import { median, now, percentile, printFigure } from './figures.ts';
import { latencies } from './load.ts';

const READS = {
  'A page of the listing': '/api/v1/sessions/page',
  'The same, filtered by state': '/api/v1/sessions/page?state=closed',
  Status: '/api/v1/status',
  'What needs a person': '/api/v1/attention',
  '`/metrics`': '/metrics',
  'A search that finds nothing': '/api/v1/sessions/page?q=nowhere',
};

/** Playwright's own waits either poll ever more slowly, or need an `eval` that the page forbids. */
const FIRST_SCREEN = `new Promise(function look(done) {
  if (document.querySelector('#needs h3') && document.querySelectorAll('#sessions h3').length === 20) done();
  else setTimeout(look, 4, done);
})`;

async function timed(work: () => Promise<unknown>) {
  const start = now();
  await work();
  return now() - start;
}

async function read({ adminUrl }: Stack, path: string) {
  const response = await fetch(adminUrl + path, { headers: { authorization: `Bearer ${ADMIN_TOKEN}` } });
  if (!response.ok) throw new Error(`${path} answered ${response.status}`);
  await response.text();
}

/** Returns how long the listing took to catch up with them. */
async function seed(stack: Stack, from: number, to: number) {
  const redis = connectWorker(redisUrlOf({ redis: { url: stack.redis?.url }, state: { root: stack.stateRoot } }));
  await seedWorkItems(createStore(redis), from, to, { repositories: 100 }).finally(() => redis.disconnect());
  return timed(() => read(stack, '/api/v1/sessions/page'));
}

/** The two take turns, so that other load falls on both. */
async function compare(measure: string, rounds: number, most: number | undefined, works: (() => Promise<unknown>)[]) {
  const took = [[], []];
  for (let round = 0; round < rounds; round++)
    for (const [at, work] of works.entries()) took[at].push(await timed(work));
  const [small, large] = took.map(median);
  const measured = `${large.toFixed(1)} ms against ${small.toFixed(1)} ms, ${(large / small).toFixed(2)}×`;
  printFigure({ measure, measured, goal: most && `≤ ${most}×`, met: large <= most * small });
}

export async function compareConsoleSizes() {
  const stacks = await Promise.all([0, 1].map(() => startStack({ config: { polling: { backstopSeconds: 0 } } })));
  const [small, large] = stacks;
  try {
    await Promise.all([seed(small, 0, 20), seed(large, 0, 2000)]);
    await inBrowser(stacks);
    const [, catchUpMs] = await Promise.all([seed(small, 20, 100), seed(large, 2000, 10_000)]);
    printFigure({
      measure: 'The listing catching up with 8,000 work items',
      measured: `${(catchUpMs / 1000).toFixed(1)} s`,
    });
    for (const [name, path] of Object.entries(READS)) {
      const works = stacks.map((stack) => () => read(stack, path));
      await compare(`${name}, 10,000 work items against 100`, 41, path.includes('q=') ? undefined : 2, works);
    }
  } finally {
    await Promise.all(stacks.map((stack) => stack.close()));
  }
}

async function inBrowser(stacks: Stack[]) {
  const browser = await launchChromium();
  try {
    const pages = [];
    for (const { adminUrl } of stacks) {
      const { page } = await openTab(browser, adminUrl);
      await page.goto('/');
      await signIn(page, ADMIN_TOKEN);
      await page.locator('#sessions').waitFor();
      pages.push(page);
    }
    const firstScreen = (page) => async () => {
      await page.goto('/', { waitUntil: 'commit' });
      await page.evaluate(FIRST_SCREEN);
    };
    await compare("The console's first screen, 2,000 work items against 20", 15, 1.5, pages.map(firstScreen));

    await pages[0].close();
    const issue = await stacks[1].startIssue();
    const [closed, open] = [[], []];
    for (let round = 0; round < 3; round++) {
      await pages[1].goto('about:blank');
      closed.push(...(await latencies(stacks[1], issue, `closed ${round}`, 50)));
      await firstScreen(pages[1])();
      open.push(...(await latencies(stacks[1], issue, `open ${round}`, 50)));
    }
    const [quiet, watched] = [closed, open].map((took) => percentile(took, 0.99));
    printFigure({
      measure: 'Delivery with a console open on 2,000 work items, p99',
      measured: `${watched.toFixed(1)} ms against ${quiet.toFixed(1)} ms, ${(watched / quiet).toFixed(2)}×`,
      goal: '≤ 3×',
      met: watched <= 3 * quiet,
    });
  } finally {
    await browser.close();
  }
}
