import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { homeOf } from '../../config/home.ts';
import { driver as genericDriver } from '../generic/generic.ts';
import type { Home } from '../home/home.ts';
import { jsonObjectsIn, readJsonAnswer } from '../json-answer.ts';
import { pointTo, savePrompt } from '../prompt-argument.ts';
import type { Answer, Driver, Invocation, Launch, Login, Observation, OneShot, Setup } from '../types.ts';

// From Cursor's documentation and public reports; it has not been run.

const OWN_HOSTS = ['cursor.com', '*.cursor.com', '*.cursor.sh'];
const TRUST_DIALOG = /^\W*Workspace Trust Required\W*$/m;

export const keyAdvice = 'export CURSOR_API_KEY and name it in routing.passEnv';

export function driver(setup: Setup): Driver {
  const args = [...setup.args, ...setup.extraArgs];
  const generic = genericDriver(setup);

  async function launch({ prompt, runFolder, trusted, isFork }: Launch): Promise<Invocation> {
    // Trust would load a fork's hooks, so that is left to a person.
    const trust = trusted.length > 0 && !isFork && !args.includes('--trust') ? ['--trust'] : [];
    const text = pointTo(await savePrompt(runFolder, prompt), prompt);
    return { argv: [setup.command, ...trust, ...args, text], env: setup.env, promptVia: 'argv' };
  }

  return {
    ...generic,
    launch,
    resume: undefined,
    trust: async () => {},
    async observe(evidence): Promise<Observation> {
      const screen = evidence.wasReady ? '' : stripVTControlCharacters((await evidence.screen()).join('\n'));
      return TRUST_DIALOG.test(screen) ? { state: 'starting' } : generic.observe(evidence);
    },
  };
}

export const oneShot: OneShot = {
  invoke: ({ promptFile, model, extraArgs, isConfined }) => ({
    args: [
      ...['-p', '--output-format', 'json', '--mode', 'ask'],
      // Trust may start the repository's hooks, which can do no harm in a critic's sandbox.
      ...(isConfined ? ['--trust'] : []),
      ...(model ? ['--model', model] : []),
      ...extraArgs,
      ...['--', `Read ${promptFile} and answer the request in it.`],
    ],
  }),
  /** It refuses an untrusted folder in plain words, and may exit with 0. */
  read(stdout): Answer {
    const answer = readJsonAnswer(stdout);
    if (jsonObjectsIn(stdout).length > 0) return answer;
    const error = TRUST_DIALOG.test(stdout)
      ? "it does not trust this folder; add --trust to the critic's args"
      : 'it gave no result';
    return { ...answer, error };
  },
};

function loginFile(setup: Setup): string {
  return join(setup.fullEnv.XDG_CONFIG_HOME || join(homeOf(setup.fullEnv), '.config'), 'cursor', 'auth.json');
}

export function folder(setup: Setup): string {
  return join(homeOf(setup.fullEnv), '.cursor');
}

export function findLogin(setup: Setup): Login {
  if (setup.env.CURSOR_API_KEY || (setup.fullEnv.CURSOR_API_KEY && setup.passEnv.includes('CURSOR_API_KEY')))
    return 'key';
  return existsSync(loginFile(setup)) ? 'browser' : 'none';
}

/** It trades its key for tokens and speaks HTTP/2, so the gateway cannot add the key for it. */
export function furnish(home: Home, setup: Setup): void {
  home.furnishByName('cursor');
  if (findLogin(setup) === 'key') home.agentHosts.push(...OWN_HOSTS);
  else if (home.occasion.shareLogin && existsSync(loginFile(setup)))
    home.files.replace('.config/cursor/auth.json', { linkTo: home.shareLogin(loginFile(setup), OWN_HOSTS) });
}
