import { once } from 'node:events';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { hostPaths } from '../../libs/machine/host-paths.ts';
import { findProgram } from '../../libs/machine/programs.ts';
import { CAN_CONFINE } from '../support/sandbox.ts';
import { SERVICES } from '../support/service-processes.ts';
import { createStack } from '../support/stack.ts';
import { until } from '../support/until.ts';

const KEY = 'made-up-key-of-the-host';

test.skipIf(!CAN_CONFINE)(
  "a runner that reaches its host as under compose uses the host's key, settings and certificates, and may be killed",
  async () => {
    const stack = await createStack({ mode: 'services' });
    onTestFinished(() => stack.close());
    const [key, cert] = ['key.pem', 'cert.pem'].map((name) => join(stack.dir, name));
    const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=model -addext subjectAltName=IP:127.0.0.1'.split(' ');
    await execa('openssl', [...request, '-keyout', key, '-out', cert]);
    const model = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, ({ headers }, response) =>
      response.end(headers['x-api-key'] === KEY ? 'answered ' : 'refused '),
    );
    await once(model.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => model.close().closeAllConnections());

    const url = `https://127.0.0.1:${(model.address() as AddressInfo).port}`;
    const { PATH, HOME, LANG } = stack.env;
    const env = { PATH, HOME, LANG, ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: KEY, SSL_CERT_FILE: cert };
    const server = ['-f', '/dev/null', '-S', stack.tmux.socket, 'start-server', ';', 'set', '-s', 'exit-empty', 'off'];
    await execa('tmux', server, { env, extendEnv: false, stdio: 'ignore' });
    const { tmuxClient } = hostPaths(stack.stateRoot);
    for (const folder of [dirname(tmuxClient), join(HOME, '.claude')])
      mkdirSync(folder, { recursive: true, mode: 0o700 });
    symlinkSync(findProgram('tmux'), tmuxClient);
    writeFileSync(join(HOME, '.claude', 'CLAUDE.md'), 'Be brief.');
    const inContainer = { THE_LOOP_HOST_MOUNTED: '1', HOME: join(stack.dir, 'unmounted') };
    await Promise.all(SERVICES.map((name) => stack.services.start(name, name === 'tmux-runner' ? inContainer : {})));

    const ask = 'curl -sS -H "x-api-key: $ANTHROPIC_API_KEY" "$ANTHROPIC_BASE_URL/v1/messages"';
    const wait = (file: string) => `until [ -e ${file} ]; do sleep 0.1; done`;
    const script = [
      wait('killed'),
      ask,
      'the-loop comment Meanwhile >&2',
      wait('back'),
      ask,
      'cat ~/.claude/CLAUDE.md',
    ];
    writeFileSync(join(stack.workdir, 'script'), script.join('\n'));
    const issue = await stack.startIssue();
    await issue.comment('`AGENT-RUN{["sh","script"]}`');
    await stack.received(issue.ref, 'AGENT-RUN');
    await stack.services.kill('tmux-runner');
    writeFileSync(join(stack.workdir, 'killed'), '');
    await until('its comment', () => issue.posted().some(({ body }) => body.includes('Meanwhile')));
    await stack.services.start('tmux-runner', inContainer);
    writeFileSync(join(stack.workdir, 'back'), '');
    expect((await until('the script', () => stack.agents.runs()[0])).stdout).toBe('answered answered Be brief.');
    expect(Object.values(stack.agents.starts()[0].env)).not.toContain(KEY);
  },
);
