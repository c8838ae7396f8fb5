import { existsSync, lstatSync } from 'node:fs';
import { chown, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { execa, type ResultPromise } from 'execa';
import { freePort } from '../free-port.ts';
import { until } from '../until.ts';

/** The site's administrator, in whose name the handles set the scene and act as other users. */
const ADMINISTRATOR = 'site-admin';
const NOBODY = 65_534;

/** `GITEA_BINARY`, the one on PATH, or the one that .ci/install-gitea.sh installed. */
export function giteaProgram(): string | undefined {
  if (process.env.GITEA_BINARY) return process.env.GITEA_BINARY;
  const dirs = (process.env.PATH ?? '').split(delimiter);
  const uid = process.getuid?.();
  const installed = `/var/tmp/the-loop-gitea-${uid}`;
  // Anyone may make a folder of that name.
  if (lstatSync(installed, { throwIfNoEntry: false })?.uid === uid) dirs.push(join(installed, 'env/bin'));
  return dirs.map((dir) => join(dir, 'gitea')).find((path) => existsSync(path));
}

export interface ServerOptions {
  /** The address that it gives out, where a proxy is in front of it. */
  rootUrl?: string;
}

const settings = (dir: string, port: number, rootUrl = `http://127.0.0.1:${port}`): string => `
WORK_PATH = ${dir}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = ${rootUrl}/
DISABLE_SSH = true
OFFLINE_MODE = true
LFS_START_SERVER = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$2$50
[webhook]
ALLOWED_HOST_LIST = loopback
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[oauth2]
ENABLED = false
[service]
DISABLE_REGISTRATION = true
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`;

export async function startServer({ rootUrl }: ServerOptions = {}) {
  const program = giteaProgram();
  if (!program) throw new Error('No Gitea to run: run `sh .ci/install-gitea.sh`, or set GITEA_BINARY.');
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const dir = await mkdtemp(join(tmpdir(), 'loop-gitea-'));
  const config = join(dir, 'app.ini');
  await writeFile(config, settings(dir, port, rootUrl));
  // Gitea refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  if (user) await Promise.all([dir, config].map((path) => chown(path, user.uid, user.gid)));

  const env = { PATH: process.env.PATH, HOME: dir };
  const options = { ...user, cwd: dir, extendEnv: false, env, stdin: 'ignore', killSignal: 'SIGKILL' } as const;
  let server: ResultPromise | undefined;

  /** After a kill, it comes back with its data and its port. */
  async function start(): Promise<void> {
    server = execa(program, ['--config', config, 'web'], { ...options, reject: false });
    let exit: string | undefined;
    void server.then((result) => {
      exit = result.message ?? String(result.stdout);
    });
    await until('Gitea to answer', async () => exit !== undefined || (await fetch(`${url}/api/healthz`)).ok);
    if (exit !== undefined) throw new Error(`${program} exited as it started:\n${exit}`);
  }

  async function kill(): Promise<void> {
    server?.kill();
    await server;
  }

  async function stop(): Promise<void> {
    await kill();
    // A git that the server started may still be writing.
    await rm(dir, { recursive: true, force: true, maxRetries: 5 });
  }

  try {
    await start();
    const account = ['--username', ADMINISTRATOR, '--email', `${ADMINISTRATOR}@example.com`, '--random-password'];
    const rights = ['--admin', '--must-change-password=false', '--access-token'];
    const { stdout } = await execa(
      program,
      ['--config', config, 'admin', 'user', 'create', ...account, ...rights],
      options,
    );
    const adminToken = /\b[0-9a-f]{40}\b/.exec(stdout)?.[0];
    if (!adminToken) throw new Error(`Gitea printed no access token:\n${stdout}`);
    return { url, adminToken, kill, start, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
