import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { CAN_CONFINE } from '../support/sandbox.ts';
import { watchIssue } from '../support/ticket.ts';
import { until } from '../support/until.ts';
import { type AgentStack, startAgentStack } from './support/real-agents.ts';

const progress = { enabled: true };
const PLAN = 'First tax, then rounding.';
const planning = [{ tool: 'EnterPlanMode', input: {} }, { planFile: PLAN }, { tool: 'ExitPlanMode', input: {} }];

describe.each(['claude', 'codex'])('%s, in a mode that asks', (harness) => {
  let stack: AgentStack;
  let issue: ReturnType<AgentStack['repo']['openIssue']>;
  let ticket: ReturnType<typeof watchIssue>;
  let cwd: string;
  const lines = (name: string) =>
    existsSync(join(cwd, name)) ? readFileSync(join(cwd, name), 'utf8').split('\n').length - 1 : 0;

  async function ask(name: string): Promise<string> {
    await issue.comment(stack.model.script({ approve: `echo x >> ${name}` }, { say: `Done with ${name}.` }));
    return ticket.request(`>> ${name}`);
  }

  beforeAll(async () => {
    stack = await startAgentStack(harness, { progress, hibernateAfterSeconds: 3600 });
    issue = await stack.startIssue({}, stack.repo);
    ticket = watchIssue(issue);
    await stack.settled(issue);
    ({ cwd } = await stack.session(issue.ref));
  });
  afterAll(() => stack.close());

  test('a request is allowed from the ticket, after a restart of the services', async () => {
    const code = await ask('allowed');
    await stack.cli(['restart'], { reject: true });
    await issue.comment(`the-loop allow ${code}`, { by: 'outsider' });
    await issue.comment('the-loop allow zzz99');
    await ticket.shows('no open request has that code');
    expect(lines('allowed')).toBe(0);
    await issue.comment(`The-Loop Allow ${code.toUpperCase()}`);
    await ticket.shows('Done with allowed.');
    expect(lines('allowed')).toBe(1);
    expect(await stack.logged('request.settled', { code })).toMatchObject({ decision: 'allow', actor: 'maintainer' });
  });

  test('the same request is asked about again, and denied with a reason that the model reads', async () => {
    await issue.comment(`the-loop deny ${await ask('allowed')} once is enough`);
    await stack.told(issue, 'Denied by maintainer: once is enough');
    await stack.settled(issue);
    expect(lines('allowed')).toBe(1);
  });

  test('"always" covers the same request for the rest of the session', async () => {
    await issue.comment(`the-loop allow ${await ask('often')} always`);
    await ticket.shows('Done with often.');
    await issue.comment(stack.model.script({ approve: 'echo x >> often' }, { say: 'Done again.' }));
    await ticket.shows('Done again.');
    expect(lines('often')).toBe(2);
  });

  test('our tools never ask, and need no quoting', async () => {
    const body = '# Notes\n\n{"a":1} $(x) $HOME `y`';
    await issue.comment(
      stack.model.script(
        { tool: 'comment', input: { body } },
        { tool: 'ask', input: { question: 'Which rate?' } },
        { say: 'Unposted.' },
      ),
    );
    await ticket.shows('Which rate?');
    await ticket.shows(body);
    // The mock takes no script from a comment that joins a running turn.
    await stack.settled(issue);
    await issue.comment(`Seven. ${stack.model.script({ say: 'Seven it is.' })}`);
    await ticket.shows('Seven it is.');
    expect((await ticket.comments()).join()).not.toContain('Unposted.');
  });

  test('an interrupt ends the turn and its command, and its words reach the same conversation', async () => {
    const wait = 'while echo x >> beats && sleep 0.1; do :; done';
    await issue.comment(stack.model.script({ approve: wait }, { approve: 'echo x >> pushed' }));
    await issue.comment(`the-loop allow ${await ticket.request('>> beats')}`);
    await until('the command', () => lines('beats') > 0);
    await issue.comment(`the-loop interrupt Do not push! ${stack.model.script({ say: 'I will not.' })}`);
    await stack.told(issue, 'Do not push!');
    const beats = lines('beats');
    await ticket.shows('I will not.');
    await stack.settled(issue);
    expect([lines('beats'), lines('pushed')]).toEqual([beats, 0]);
    expect(stack.model.requests.at(-1).history).toContain('once is enough');
  });

  test('an agent that has waited long gives up its slot, and the answer holds after its resume', async () => {
    const code = await ask('late');
    stack.configure({ routing: { hibernateAfterSeconds: 1 } });
    await stack.sessionIs(issue, 'hibernated', ({ state }) => state === 'hibernated');
    stack.configure({ routing: { hibernateAfterSeconds: 3600 } });
    const { stdout } = await stack.cli(['allow', code], { reject: true });
    expect(stdout).toContain('was allowed by the operator');
    await stack.told(issue, 'Make exactly the same call again');
    await issue.comment(stack.model.script({ approve: 'echo x >> late' }, { say: 'Done late.' }));
    await ticket.shows('Done late.');
    expect(lines('late')).toBe(1);
    await issue.comment(`the-loop deny ${await ask('late')}`);
    await ticket.shows('Done with late.');
    expect(lines('late')).toBe(1);
  });

  if (harness !== 'claude') return;

  test('a Yes in the terminal is shown on the ticket, and a later answer settles nothing', async () => {
    const code = await ask('typed');
    await stack.shows(issue, /Do you want to proceed/);
    await until('the dialog to take keys', async () => {
      await stack.type(issue, 'Enter');
      return lines('typed') > 0;
    });
    await ticket.shows(`Request \`${code}\` was answered in the terminal`);
    await issue.comment(`the-loop deny ${code}`);
    await ticket.shows('was already answered in the terminal');
  });

  test("a turn that is begun in the terminal, or by an operator's reply, stays off the ticket", async () => {
    await stack.settled(issue);
    const word = stack.model.script({ say: 'For the terminal.' });
    await stack.type(issue, '-l', word);
    await stack.shows(issue, new RegExp(word));
    await stack.type(issue, 'Enter');
    await stack.shows(issue, /For the terminal/);
    await stack.api('/sessions/reply', { ref: issue.ref, text: stack.model.script({ say: 'For the operator.' }) });
    await stack.shows(issue, /For the operator/);
    await stack.settled(issue);
    await issue.comment(stack.model.script({ say: 'For the ticket.' }));
    await ticket.shows('For the ticket.');
    expect((await ticket.comments()).join()).not.toMatch(/For the (terminal|operator)/);
  });

  test('a command while it plans is a request too, and so is one after its plan is allowed', async () => {
    const [enter, ...present] = planning;
    await issue.comment(
      stack.model.script(enter, { run: 'echo x >> early' }, ...present, { run: 'echo x >> planned' }),
    );
    await issue.comment(`the-loop deny ${await ticket.request('>> early')}`);
    await issue.comment(`the-loop allow ${await ticket.request(PLAN)}`);
    await issue.comment(`the-loop allow ${await ticket.request('>> planned')}`);
    await until('the command', () => lines('planned'));
  });
});

test.skipIf(!CAN_CONFINE)(
  'by default Claude Code reads and edits anywhere in its sandbox, and its question is answered from the ticket',
  async () => {
    const stack = await startAgentStack('claude', { progress, harnessArgs: {} });
    onTestFinished(stack.close);
    const work = [
      { tool: 'Write', input: { file_path: '/tmp/notes.txt', content: 'outside the checkout' } },
      {
        run: 'mkdir -p .vscode && cd .vscode && cp /tmp/notes.txt settings.json && git status && echo "$(cat settings.json)!"',
      },
      { ask: true },
      { say: 'To the right, then.' },
    ];
    const issue = await stack.startIssue({ body: stack.model.script(...work) }, stack.repo);
    const ticket = watchIssue(issue);
    const code = await ticket.request('Which one?\n1. Left: Left\n2. Right: Right');
    expect(stack.model.timesTold('outside the checkout!')).toBe(1);
    await issue.comment(`the-loop allow ${code}`);
    await ticket.shows('that request is a question');
    await issue.comment('the-loop answer 2');
    await ticket.shows('To the right, then.');
    expect(stack.model.requests.at(-1).news).toMatch(/Which one\?\W+Right/);
    expect(stack.events('request.opened')).toHaveLength(1);
  },
);

test.each(['claude', 'codex'])(
  'with the sandbox off, %s asks before a command, but reads an attachment and uses our tools',
  async (harness) => {
    const stack = await startAgentStack(harness, { progress, harnessArgs: {}, sandbox: { enabled: false } });
    onTestFinished(stack.close);
    const issue = await stack.startIssue(
      { body: stack.github.upload('the receipt says 12', { name: 'receipt.txt' }) },
      stack.repo,
    );
    const ticket = watchIssue(issue);
    await stack.told(issue, 'is saved as');
    const [, path] = /is saved as (\S+receipt\.txt)/.exec(stack.model.requests[0].news);
    const read = harness === 'claude' ? [{ tool: 'Read', input: { file_path: path } }] : [];
    await stack.settled(issue);
    await issue.comment(
      stack.model.script(...read, { tool: 'comment', input: { body: 'On it.' } }, { approve: 'touch made' }),
    );
    await ticket.shows('On it.');
    await issue.comment(`the-loop allow ${await ticket.request('touch made')}`);
    const { cwd } = await stack.session(issue.ref);
    await until('the file', () => existsSync(join(cwd, 'made')));
    expect(stack.model.timesTold('the receipt says 12')).toBe(read.length);
    expect(stack.events('request.opened')).toHaveLength(1);
  },
);

test.skipIf(!CAN_CONFINE).each([[[]], [['--permission-mode', 'plan']]])(
  'with the arguments %j, an allowed plan is carried out with no further request',
  async (claude) => {
    const stack = await startAgentStack('claude', { progress, harnessArgs: { claude } });
    onTestFinished(stack.close);
    const steps = [
      ...planning.slice(claude.length / 2),
      { run: 'touch planned && echo it has run' },
      { say: 'As planned.' },
    ];
    const issue = await stack.startIssue({ body: stack.model.script(...steps) }, stack.repo);
    const ticket = watchIssue(issue);
    await issue.comment(`the-loop allow ${await ticket.request(PLAN)}`);
    await ticket.shows('As planned.');
    expect(stack.model.requests.at(-1).news).toContain('it has run');
    expect(stack.events('request.opened')).toMatchObject([{ kind: 'plan' }]);
  },
);
