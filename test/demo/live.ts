import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { startGitea } from '../support/gitea/gitea.ts';
import { CAN_CONFINE, WITHOUT_SANDBOX } from '../support/sandbox.ts';
import { createStack, LABEL, WEBHOOK_SECRET } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { interrupted, interruption } from './interruption.ts';
import { confirm, heading, say } from './narrate.ts';

const SCRIPT = fileURLToPath(new URL('../support/agent/cart-agent.mjs', import.meta.url));
const DAY_MS = 86_400_000;
const FILES = {
  'README.md': '# Cart\n\nAdds up a shopping cart. `node --test` runs the tests.\n',
  'cart.mjs': `const TAX = 0.2;

export function total(prices) {
  const withTax = prices.map((price) => price * (1 + TAX));
  return withTax.reduce((sum, price) => sum + price, 0) * (1 + TAX);
}
`,
  'cart.test.mjs': `import assert from 'node:assert';
import test from 'node:test';
import { total } from './cart.mjs';

test('tax is added once', () => assert.equal(total([10, 40]), 60));
`,
};

const { values: options } = parseArgs({ options: { agent: { type: 'string' }, 'share-login': { type: 'boolean' } } });
const agent = options.agent?.trim().toLowerCase();
if (agent !== undefined && agent !== 'claude' && agent !== 'codex') {
  console.error(`AGENT must be claude or codex, not "${options.agent}". Leave it out for the scripted agent.`);
  process.exit(2);
}

const cleanUps: (() => Promise<unknown>)[] = [];
/** Between steps, since what is half started could not be stopped. */
const goOn = () => Promise.race([interrupted, undefined]);

async function show(): Promise<void> {
  heading('the-loop on a private Gitea');
  say(
    agent ? `The agent is your own ${agent}, and its model will charge you.` : 'The agent is a script with no model.',
  );
  if (!CAN_CONFINE) say(`Left out: the sandbox. ${WITHOUT_SANDBOX}.`);
  const gitea = await startGitea();
  cleanUps.push(gitea.stop);
  await goOn();
  const repo = await gitea.createRepo('acme/cart', { files: FILES, labels: [LABEL], defaultBranch: 'main' });
  const secrets = { GITEA_TOKEN: gitea.token, THE_LOOP_GITEA_WEBHOOK_SECRET: WEBHOOK_SECRET };
  // Your agent needs your home and your variables for its login, but none of another installation's.
  const own = Object.entries(agent ? process.env : {}).filter(([name]) => !name.startsWith('THE_LOOP_'));
  const stack = await createStack({
    env: { ...Object.fromEntries(own), ...secrets, GH_TOKEN: undefined },
    config: {
      integrations: { gitea: { baseUrl: gitea.url } },
      webhooks: { ghWebhook: { enabled: false }, giteaWebhook: { enabled: true } },
      polling: { sources: [{ provider: 'gitea', repos: [repo.fullName] }], backstopSeconds: 10 },
      routing: {
        authorizedUsers: ['gitea:maintainer'],
        spawnWorkdir: undefined,
        tmux: { resumeProbeSeconds: undefined, harnessKillGraceSeconds: undefined },
        progress: { enabled: true },
        sandbox: { shareLogin: options['share-login'] },
        defaultHarness: agent ?? 'scripted',
        harnesses: { scripted: { args: [SCRIPT, '{promptFile}'], resumeArgs: [SCRIPT, '{promptFile}'] } },
      },
    },
  });
  cleanUps.push(stack.close);
  await repo.addWebhook(stack.webhookUrl.replace('gh-', 'gitea-'), WEBHOOK_SECRET);
  const body = 'A cart of 10 and 40 should come to 60 with tax, but `total` gives 72.';
  const issue = await repo.openIssue({ title: 'The cart adds tax twice', body, labels: [LABEL] });

  const { checks } = JSON.parse((await stack.cli(['doctor', '--format', 'json'])).stdout);
  const failures = checks.filter(({ check, status }) => status === 'failed' && !/^(push|webhook)/.test(check));
  if (failures.length > 0) {
    for (const { check, detail, fix } of failures) console.error(`\n${check}: ${detail}\nfix: ${fix}`);
    if (agent) console.error('\nIn this demo, ARGS=--share-login sets routing.sandbox.shareLogin.');
    process.exitCode = 1;
    return;
  }
  await goOn();
  await stack.start();

  heading('Your turn');
  say(`Open      ${gitea.url}/user/login?redirect_to=${new URL(issue.url).pathname}`);
  say(`Sign in   maintainer / ${gitea.password}`);
  say('Comment   the-loop start');
  say('Ctrl-C stops everything and removes its files.');
  const wait = <T>(condition: () => T) => Promise.race([interrupted, until('you', condition, DAY_MS)]);
  await wait(() => stack.events('dispatch.succeeded')[0]);
  const [{ attachCommand }] = (await stack.api('/sessions')).body;
  confirm(`The agent has started. To watch it: ${attachCommand}`);
  await wait(() => stack.events('session.pr_linked')[0]);
  confirm(`It has opened ${(await repo.pulls())[0]?.url}. Review a line of it, or merge it.`);
  await wait(() => stack.events('session.closed')[0]);
  confirm('The session is closed. Another issue with the label works the same way.');
  await interrupted;
}

try {
  await show();
} catch (error) {
  if (error !== interruption) {
    process.exitCode = 1;
    console.error('\nThe demo failed. KEEP_TEST_FOLDERS=1 keeps its logs.\n', error);
  }
} finally {
  for (const cleanUp of cleanUps.reverse()) await cleanUp().catch(console.error);
}
console.log('\nStopped and cleaned up.');
process.exit();
