import { createHash } from 'node:crypto';
import { existsSync, statSync } from 'node:fs';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import writeFileAtomic from 'write-file-atomic';
import { homeOf } from '../../config/home.ts';
import type { Config } from '../../config/schema.ts';
import { secretFiles, secretVariableNames } from '../../config/secrets.ts';
import { describeFailure, localMachine } from '../../machine/machine.ts';
import { findProgram } from '../../machine/programs.ts';
import { readSecretFile } from '../../runtime/secret-file.ts';
import { makePrivateFolder, statePaths } from '../../runtime/state-paths.ts';
import { NOTHING } from '../policy.ts';
import { untilItWorks, wordProblem } from '../problem.ts';
import type { Policy, Problem, Sandbox, Wrapped } from '../types.ts';
import enter from './enter.sh?raw';
import { allowedVariables, CERTIFICATE_VARIABLES, exportScript, gitSettings } from './environment.ts';
import launch from './launch.sh?raw';
import { mountArguments, type Surroundings } from './mounts.ts';
import { cannotStart, missingRequirement } from './requirements.ts';
import { seccompFilter } from './seccomp.ts';
import { pathFolders, Toolchain } from './toolchain.ts';
import { follow } from './trail.ts';

/** The build puts every file in one folder. */
const BUNDLE = fileURLToPath(new URL('.', import.meta.url));
const GIT_SETTINGS = '/run/the-loop/gitconfig';
const PASSING_HOME = '/run/the-loop/home';
const FILTER = seccompFilter();
const NOBODY = '65534';
const TRIAL_MS = 30_000;

/** A script is an argument, which every process listing shows. */
const bare = (script: string): string => script.replace(/^ *#.*\n/gm, '');

/** Confines commands on the machine that this process runs on. `env` is the operator's. */
export function bubblewrap(config: Config, configFile: string | undefined, env: NodeJS.ProcessEnv): Sandbox {
  const paths = statePaths(config.state.root);
  const home = follow(homeOf(env))?.real ?? homeOf(env);
  const around: Surroundings = {
    homes: [home, '/root', '/home'],
    secrets: secretPaths(config, configFile, env),
    command: [paths.bin, BUNDLE, join(BUNDLE, '..', 'package.json')],
  };
  const newToolchain = (): Toolchain =>
    new Toolchain(env, [home, ...around.secrets.flatMap((path) => follow(path)?.real ?? [])]);
  let survey: { stamp: string; toolchain: Toolchain; git: Promise<string> } | undefined;

  /** Takes some tens of milliseconds, so it is repeated only when something has been installed or set. */
  function surveyMachine(): NonNullable<typeof survey> {
    const watched = ['/etc', join(home, '.gitconfig'), join(home, '.config/git/config'), ...pathFolders(env)];
    const stamp = watched.map((path) => existsSync(path) && statSync(path).mtimeMs).join();
    if (survey?.stamp === stamp) return survey;
    const git = gitSettings(config.routing.workspace.gitBinary, env);
    survey = { stamp, git, toolchain: newToolchain().addMachine().addProgram(process.execPath) };
    return survey;
  }

  async function build(argv: readonly string[], policy: Policy, filter: string): Promise<Wrapped> {
    const { toolchain, git } = surveyMachine();
    const [bwrap = 'bwrap', socat = 'socat'] = ['bwrap', 'socat'].map((name) => findProgram(name, env));
    const programs = newToolchain();
    for (const name of new Set([argv[0] ?? '', socat, ...policy.programs])) programs.addProgram(name);
    const withheld = [...secretVariableNames(config), ...policy.withheld];
    const passed = policy.passEnv.filter((name) => !withheld.includes(name));
    const variables: Record<string, string> = {
      ...allowedVariables(env, passed),
      ...toolchain.variables,
      ...{ HOME: policy.home ?? PASSING_HOME, GIT_CONFIG_SYSTEM: GIT_SETTINGS },
      ...policy.env,
    };
    variables.PATH = `${paths.bin}:${variables.PATH ?? '/usr/bin:/bin'}`;
    const reads = [...policy.reads, ...CERTIFICATE_VARIABLES.flatMap((name) => env[name] || [])];
    const { socket = '', port, forwards = [] } = policy.gateway ?? {};
    return {
      argv: [
        ...(['sh', '-c', bare(launch), 'sh', filter, bwrap] as const),
        // Without a user namespace, root would keep its powers over the host.
        ...['--unshare-all', '--unshare-user', '--cap-drop', 'ALL', '--die-with-parent', '--seccomp', '7'],
        ...(policy.nestsSandbox && process.getuid?.() === 0 ? ['--uid', NOBODY, '--gid', NOBODY] : []),
        ...mountArguments({ ...policy, reads }, around, [toolchain, programs]),
        ...['--ro-bind-data', '8', GIT_SETTINGS, '--dir', PASSING_HOME, '--chdir', policy.cwd, '--'],
        ...['/usr/bin/env', '--default-signal=TERM,INT,QUIT', '/bin/sh', '-c', bare(enter), 'sh'],
        ...[socat, socket, [port, ...forwards].join(' '), ...argv],
      ],
      env: { THE_LOOP_SANDBOX_VARIABLES: exportScript(variables), THE_LOOP_SANDBOX_GIT: await git },
    };
  }

  /** It leaves nothing behind, since `doctor` only looks. */
  async function tryOut(): Promise<Problem | undefined> {
    const missing = missingRequirement(env);
    if (missing) return missing;
    const folder = await mkdtemp(join(tmpdir(), 'the-loop-'));
    try {
      await writeFile(join(folder, 'filter'), FILTER);
      const command = await build(
        ['/bin/sh', '-c', ':'],
        { ...NOTHING, cwd: '/usr', isReadOnly: true },
        join(folder, 'filter'),
      );
      const result = await localMachine(env).run({ ...command, timeoutMs: TRIAL_MS });
      if (result.outcome === 'exited' && result.code === 0) return undefined;
      return cannotStart(describeFailure('bwrap', result, { timeoutMs: TRIAL_MS }));
    } finally {
      await rm(folder, { recursive: true });
    }
  }

  // Named after its content, so that another release writes its own.
  const filter = join(paths.run, `seccomp-${createHash('sha256').update(FILTER).digest('hex').slice(0, 12)}`);
  const problem = untilItWorks(() => tryOut().catch((error: Error) => cannotStart(error.message)));
  return {
    problem,
    async wrap(argv, policy): Promise<Wrapped> {
      const found = await problem();
      if (found) throw new Error(wordProblem(found));
      if (!existsSync(filter)) {
        makePrivateFolder(paths.run);
        await writeFileAtomic(filter, FILTER);
      }
      return build(argv, policy, filter);
    },
  };
}

function secretPaths(config: Config, configFile: string | undefined, env: NodeJS.ProcessEnv): string[] {
  const { state, routing, eventLog, redis } = config;
  const { socket = '' } = routing.tmux;
  const tmuxFolders = ['/tmp', env.TMUX_TMPDIR].map((folder) => folder && join(folder, `tmux-${process.getuid?.()}`));
  return [
    ...[state.root, dirname(statePaths(state.root).redisSocket), eventLog.path, routing.workspace.root],
    // A folder stays hidden when an editor replaces the file in it.
    configFile?.replace(/(?<=\/\.the-loop)\/[^/]+$/, ''),
    ...[configFile, readSecretFile(statePaths(state.root).composeEnv), ...secretFiles(config)],
    ...[socket.includes('/') ? socket : undefined, ...tmuxFolders],
    /^(?:\w*unix:(?:\/\/)?)?(\/[^?]+)/.exec(redis.url ?? '')?.[1],
  ].flatMap((path) => path || []);
}
