import { cpSync, existsSync, mkdirSync, mkdtempSync, realpathSync, statSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';

const NOBODY = 65534;
const CLONED = ['Dockerfile', '.dockerignore', 'docker-compose.yml', 'Makefile', 'package.json', 'package-lock.json'];

/** A user who is not root, with a home, a copy of the project and the use of Docker. */
export async function createOperator() {
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'loop-')));
  const clone = join(home, 'the-loop');
  for (const path of [...CLONED, 'build.ts', 'tsconfig.json', 'libs', 'services']) {
    cpSync(path, join(clone, path), { recursive: true });
  }
  cpSync('test/support/agent', join(home, 'agent'), { recursive: true });
  const plugins = join(process.env.DOCKER_CONFIG ?? join(homedir(), '.docker'), 'cli-plugins');
  if (existsSync(plugins)) cpSync(plugins, join(home, '.docker/cli-plugins'), { recursive: true });
  mkdirSync(join(home, 'bin'));

  const { PATH, DOCKER_HOST, DOCKER_BUILDKIT } = process.env;
  const env = { PATH, DOCKER_HOST, DOCKER_BUILDKIT, HOME: home, SHELL: '/bin/sh', LANG: 'C.UTF-8' };
  const isRoot = process.getuid() === 0;
  const uid = isRoot ? NOBODY : process.getuid();
  const dockerGroup = () => statSync(DOCKER_HOST?.replace('unix://', '') ?? '/var/run/docker.sock').gid;
  const become = isRoot ? ['setpriv', `--reuid=${uid}`, `--regid=${uid}`, `--groups=${dockerGroup()}`] : [];
  const own = () => execa('chown', ['-hR', String(uid), home]);
  await own();

  function run(argv: string[], options = {}) {
    const [program, ...args] = [...become, ...argv];
    const all = { cwd: clone, extendEnv: false, stdin: 'ignore', ...options, env: { ...env, ...options.env } };
    return execa(program, args, all);
  }
  return { home, clone, uid, run, own };
}
