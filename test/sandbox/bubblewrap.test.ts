import {
  chmodSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { resolvePaths } from '../../libs/config/paths.ts';
import { configSchema } from '../../libs/config/schema.ts';
import { localMachine } from '../../libs/machine/machine.ts';
import { bubblewrap } from '../../libs/sandbox/bubblewrap/bubblewrap.ts';
import { missingRequirement } from '../../libs/sandbox/bubblewrap/requirements.ts';
import { seccompFilter } from '../../libs/sandbox/bubblewrap/seccomp.ts';
import { Toolchain } from '../../libs/sandbox/bubblewrap/toolchain.ts';
import { confinedMachine, NOTHING } from '../../libs/sandbox/policy.ts';
import { CAN_CONFINE } from '../support/sandbox.ts';
import { until } from '../support/until.ts';

/** An operator's machine in a folder. Each of `files` is a text, or a link if it begins with `->`. */
function host(files: Record<string, string>, { path = [] as string[], env: extra = {} } = {}) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'loop-')));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  const at = (name: string) => join(dir, name);
  const all = {
    'home/.ssh/key': 'SECRET',
    'home/.the-loop/cli-config.yaml': '# SECRET',
    'work/file': 'work',
    ...files,
  };
  for (const [name, template] of Object.entries(all)) {
    const text = template.replaceAll('$DIR', dir);
    mkdirSync(dirname(at(name)), { recursive: true });
    if (text.startsWith('->')) symlinkSync(text.slice(2), at(name));
    else writeFileSync(at(name), text, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
  }
  const env = { HOME: at('home'), PATH: [...path.map(at), process.env.PATH].join(':'), ...extra };
  const file = at('home/.the-loop/cli-config.yaml');
  const sandbox = bubblewrap(resolvePaths(configSchema.parse({}), file, env.HOME), file, env);
  async function run(argv, policy = {}) {
    const machine = confinedMachine(localMachine(env), sandbox, { ...NOTHING, cwd: at('work'), ...policy });
    const result = await machine.run({ argv, timeoutMs: 30_000 });
    if (result.outcome !== 'exited') throw new Error(JSON.stringify(result));
    return result;
  }
  const sh = (script: string, policy = {}) => run(['sh', '-c', script, 'sh', dir], policy);
  const secretsSeen = async (policy = {}) => {
    const { stdout } = await sh('grep -rls SECRET "$1"; echo searched', policy);
    expect(stdout).toContain('searched');
    return stdout.split('\n').slice(0, -1);
  };
  return { at, sandbox, run, sh, secretsSeen };
}

describe.runIf(CAN_CONFINE)('in the sandbox', () => {
  test('toolchains under the home run, without the secrets beside them', async () => {
    const says = (file: string) => `#!/bin/sh\ncat ${file}`;
    const { sh, secretsSeen } = host(
      {
        'home/.nvm/versions/node/v1/bin/tool-a': '->../lib/node_modules/a/cli',
        'home/.nvm/versions/node/v1/lib/node_modules/a/cli': says('$DIR/home/.nvm/versions/node/v1/include/a'),
        'home/.nvm/versions/node/v1/include/a': 'nvm ',
        'home/.nvm/versions/node/v1/etc/npmrc': 'SECRET',
        'home/.npmrc': 'SECRET',
        'home/.cargo/bin/tool-b': says('$RUSTUP_HOME/toolchains/stable/b'),
        'home/.rustup/toolchains/stable/b': 'rustup ',
        'home/.cargo/credentials.toml': 'SECRET',
        'home/.pyenv/shims/tool-c': says('$PYENV_ROOT/versions/3/c'),
        'home/.pyenv/versions/3/c': 'pyenv ',
        'home/.local/bin/tool-d': '->$DIR/home/.local/share/venvs/d/bin/d',
        'home/.local/share/venvs/d/bin/d': says('$DIR/home/.local/share/venvs/d/lib/d'),
        'home/.local/share/venvs/d/lib/d': 'pipx',
        'home/.local/share/keyrings/login': 'SECRET',
        'home/bin/.env': 'SECRET',
        'home/lib/notes': 'SECRET',
      },
      {
        path: ['.nvm/versions/node/v1/bin', '.cargo/bin', '.pyenv/shims', '.local/bin', 'bin', ''].map(
          (each) => `home/${each}`,
        ),
      },
    );
    expect((await sh('tool-a; tool-b; tool-c; tool-d')).stdout).toBe('nvm rustup pyenv pipx');
    expect(await secretsSeen()).toEqual([]);
    expect((await sh('touch "$1/home/.cargo/bin/planted"')).code).not.toBe(0);
  });

  test("a program's install is found through links and interpreters", async () => {
    const { at, run } = host({
      'home/agent': '->apps/current/agent',
      'home/apps/current': '->v2',
      'home/apps/v2/agent': '#!$DIR/home/runtime/run',
      'home/apps/v2/part': 'started',
      'home/runtime/run': '#!/bin/sh\ncat $DIR/home/apps/current/part',
    });
    expect((await run([at('home/agent')])).stdout).toBe('started');
  });

  test('a link or a script that the agent wrote shows it nothing more', async () => {
    const { at, secretsSeen } = host(
      {
        'home/private/bin/tool': '#!/bin/sh\n# SECRET',
        'work/bin/tool': '->$DIR/home/private/bin/tool',
        'work/setup': '#!$DIR/home/.ssh/key',
        'work/cache': '->$DIR/home/.ssh',
      },
      { path: ['work/bin'] },
    );
    const policy = { programs: ['tool', at('work/setup')], reads: [at('work/cache')], writes: [at('work/cache')] };
    expect(await secretsSeen(policy)).toEqual([]);
  });

  test('named paths are read or written, and a link to one works', async () => {
    const { at, sh } = host({
      'home/data/a': 'read ',
      'home/link': '->data',
      'home/cache/b': 'old',
      'home/one': 'file',
    });
    const policy = { reads: [at('home/link'), at('home/one'), at('missing')], writes: [at('home/cache')] };
    const { stdout } = await sh('cd "$1/home"; cat link/a one; echo new >cache/b; echo new >data/a', policy);
    expect(stdout).toBe('read file');
    expect(['home/cache/b', 'home/data/a'].map((name) => readFileSync(at(name), 'utf8'))).toEqual(['new\n', 'read ']);
  });

  test.each(['', 'home', 'home/.the-loop'])(
    'a work folder "%s" that holds the home or our state shows neither',
    async (name) => {
      const { at, sh, secretsSeen } = host(
        { 'home/.the-loop/run/admin-token': 'SECRET', 'home/bin/tool': '#!/bin/sh\necho ran' },
        { path: ['home/bin'] },
      );
      const policy = { cwd: at(name) };
      expect(await secretsSeen(policy)).toEqual([]);
      const { stdout } = await sh('tool; cd "$1"; touch made home/.profile home/.the-loop/made; mv home moved', policy);
      expect(stdout).toBe('ran');
      const exists = ['made', 'home/.profile', 'home/.the-loop/made', 'moved'].map((each) => existsSync(at(each)));
      expect(exists).toEqual([name === '', false, false, false]);
    },
  );

  test("the compose stack's secrets are hidden where they lie in a folder that is shown", async () => {
    const { secretsSeen } = host({
      'work/clone/.env': 'SECRET',
      'home/.the-loop/run/compose-env': '$DIR/work/clone/.env',
    });
    expect(await secretsSeen()).toEqual([]);
  });

  test('the folders above a hidden one cannot be moved aside', async () => {
    const { at, sh } = host({ 'work/a/b/secret/key': 'SECRET' });
    const { stdout } = await sh('mv a moved; mv a/b a/moved; touch a/b/new; ls a/b/secret', {
      hidden: [at('work/a/b/secret')],
    });
    expect([stdout, existsSync(at('work/a/b/secret/key')), existsSync(at('work/a/b/new'))]).toEqual(['', true, true]);
  });

  test("the system's private settings are hidden, and even root has no capability", async () => {
    const { at, sh } = host({ 'etc/open': '', 'etc/app/key': '', 'etc/closed/any': '' });
    chmodSync(at('etc/app/key'), 0o640);
    chmodSync(at('etc/closed'), 0o750);
    const { secrets } = new Toolchain({}, [at('home')]).addMachine([at('etc')]);
    expect(secrets.toSorted()).toEqual([at('etc/app/key'), at('etc/closed')]);
    expect((await sh('grep CapEff /proc/self/status')).stdout).toMatch(/^CapEff:\s+0+$/);
  });

  test('only allowed variables are there, and none is in an argument or in process 1', async () => {
    const env = { LANG: 'C.UTF-8', CLOUD_KEY: 'SECRET', PASSED: "it's\n$(passed)", THE_LOOP_ADMIN_TOKEN: 'SECRET' };
    const { sh } = host({}, { env });
    const policy = { passEnv: ['PASSED', 'THE_LOOP_ADMIN_TOKEN'], env: { GIVEN: `given-${'x'.repeat(70_000)}` } };
    expect((await sh('echo "$LANG $PASSED $(printf %s "$GIVEN" | wc -c)"', policy)).stdout).toBe(
      "C.UTF-8 it's\n$(passed) 70006",
    );
    expect((await sh('cat /proc/*/environ', policy)).stdout).not.toContain('SECRET');
    expect((await sh('cat /proc/*/cmdline', policy)).stdout).not.toMatch(/given-x|\(passed\)/);
  });

  test("it has the operator's git identity, and no more of their git settings", async () => {
    const { sh } = host({
      'home/.gitconfig': '[user]\nname = "An \\"Operator\\""\nemail = op@example.com\n[http]\nextraHeader = SECRET',
    });
    const { stdout } = await sh('git config --list');
    expect(stdout).toContain('user.name=An "Operator"\nuser.email=op@example.com');
    expect(stdout).not.toContain('SECRET');
  });

  test('a bubblewrap that fails is reported with a remedy, and tried again', async () => {
    const { at, sandbox, sh } = host(
      { 'bin/bwrap': '#!/bin/sh\necho "bwrap: setting up uid map: Permission denied" >&2; exit 1' },
      { path: ['bin'] },
    );
    expect(await sandbox.problem()).toEqual({
      reason: expect.stringContaining('uid map: Permission denied'),
      fix: expect.stringContaining('routing.sandbox.enabled'),
    });
    await expect(sh('touch ran')).rejects.toThrow('the sandbox cannot start');
    expect(existsSync(at('work/ran'))).toBe(false);
    rmSync(at('bin/bwrap'));
    await until('the sandbox to start', async () => !(await sandbox.problem()));
  });
});

test('what a machine lacks is named, with the remedy', () => {
  expect(missingRequirement({}, { platform: 'darwin', arch: 'arm64' })).toEqual({
    reason: 'it needs Linux, and this is macOS',
    fix: expect.stringContaining('run the runner on Linux'),
  });
  expect(missingRequirement({}, { platform: 'linux', arch: 'x64' }).fix).toContain('apt-get install bubblewrap socat');
});

test.each([
  ['x86-64', 0xc000003e, 16],
  ['i386', 0x40000003, 54],
  ['arm64', 0xc00000b7, 29],
  ['arm', 0x40000028, 54],
])('on %s the filter refuses typing into a terminal, and allows asking its size', (_, architecture, ioctl) => {
  const program = seccompFilter();
  function allows(call: number, request: number) {
    const data = { 0: call, 4: architecture, 24: request };
    for (let at = 0, loaded = 0; ; at += 8) {
      const [code, value] = [program.readUInt16LE(at), program.readUInt32LE(at + 4)];
      if (code === 0x06) return value === 0x7fff0000;
      if (code === 0x20) loaded = data[value];
      else at += 8 * program[at + ((code === 0x15 ? loaded === value : loaded >= value) ? 2 : 3)];
    }
  }
  expect([0x5412, 0x541c, 0x5413].map((request) => allows(ioctl, request))).toEqual([false, false, true]);
  expect([allows(1, 0x5412), allows(0x40000000 + 514, 0x5412)]).toEqual([true, false]);
});
