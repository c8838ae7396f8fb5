import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { CAN_CONFINE } from '../support/sandbox.ts';
import { doctor, newHost } from './new-host.ts';

const BOTH_WAYS = /browser login.*claude setup-token.*routing\.sandbox\.shareLogin/;

test.runIf(CAN_CONFINE)(
  'with only a browser login, init and doctor offer both ways on, and either will do',
  async () => {
    const host = await newHost();
    mkdirSync(join(host.stack.home, '.claude'));
    writeFileSync(join(host.stack.home, '.claude', '.credentials.json'), '{}');
    host.install('npm', 'echo \'registry = "https://me:made-up@packages.test:8443/"\'');
    const ofAgent = async (env = {}) => (await doctor(host, env)).failures.filter((line) => line.startsWith('agent'));
    const sandbox = () => parse(readFileSync(host.configFile, 'utf8')).routing.sandbox;

    expect((await host.init()).stderr).toMatch(BOTH_WAYS);
    expect(sandbox()).toEqual({ allowHosts: ['packages.test:8443'] });
    expect(await ofAgent()).toEqual([expect.stringMatching(BOTH_WAYS)]);
    expect(await ofAgent({ CLAUDE_CODE_OAUTH_TOKEN: 'made-up' })).toEqual([]);

    expect((await host.init(['--force', '--share-login'])).stderr).not.toMatch(BOTH_WAYS);
    expect([sandbox().shareLogin, await ofAgent()]).toEqual([true, []]);
  },
);
