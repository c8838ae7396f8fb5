import { existsSync, realpathSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { AgentFolder } from '../../sandbox/agent-files.ts';
import { CONVERSATION_ID } from '../conversation.ts';
import { type HarnessSettings, isReplaced, loadAgents, setupOf } from '../drivers.ts';
import type { BuiltInAgent, Setup } from '../types.ts';
import type { Home } from './home.ts';

/** Further APIs that most programs know by these variables. Anthropic's comes with Claude Code's furnishing. */
const MODEL_APIS = [
  { urls: ['OPENAI_BASE_URL', 'OPENAI_API_BASE'], keys: ['OPENAI_API_KEY'], url: 'https://api.openai.com/v1' },
  { urls: ['GOOGLE_GEMINI_BASE_URL'], keys: ['GEMINI_API_KEY'], url: 'https://generativelanguage.googleapis.com' },
];

/** What the operator has let agents read or write is found under `~` as well, which is another folder for them. */
export function linkOwnPaths(home: Home, paths: readonly string[]): void {
  for (const path of paths) {
    const at = relative(home.occasion.ownHome, path);
    const isUnderLink = paths.some((other) => other !== home.occasion.ownHome && path.startsWith(`${other}/`));
    if (!at || at.split('/')[0] === '..' || isUnderLink || !existsSync(path)) continue;
    if (!home.files.entry(at)?.isDirectory()) home.files.replace(at, { linkTo: path });
  }
}

/**
 * Gives the harness the operator's settings and a way to its model. A program that we do not know, such as a critic's
 * own command, may well run one that we do, so it gets theirs too.
 */
export async function furnishAgent(
  home: Home,
  settings: HarnessSettings,
  harness: string,
  env: NodeJS.ProcessEnv,
): Promise<void> {
  const setup = setupOf(settings, harness, env);
  const agents = await loadAgents();
  const builtIn = isReplaced(setup) ? undefined : agents.get(harness);
  if (builtIn) return builtIn.furnish(home, setup);
  for (const name of new Set([harness, basename(setup.command)].filter(Boolean))) home.furnishByName(name);
  for (const agent of agents.values()) {
    try {
      const plain = { ...setup, args: [], extraArgs: [] };
      if (agent.findLogin(plain) !== 'none' || existsSync(agent.folder(plain))) agent.furnish(home, plain);
    } catch {
      // The broken settings of a program that it may never run must not keep it from starting. `doctor` names them.
    }
  }
  for (const { urls, keys, url } of MODEL_APIS) {
    const [given] = urls.flatMap((name) => setup.fullEnv[name] || []);
    const held = keys.filter((name) => setup.fullEnv[name]);
    if (!given && held.length === 0) continue;
    const model = home.routeModel(urls.join(' or '), given ?? url);
    for (const name of urls) home.env[name] = model.url;
    for (const name of held) home.env[name] = model.standIn(name, setup.fullEnv[name] ?? '');
  }
}

/** Why the harness could not reach its model from a sandbox, although it can outside. */
export async function findLoginProblem(
  settings: HarnessSettings & { sandbox: { shareLogin: boolean } },
  harness: string,
  env: NodeJS.ProcessEnv,
): Promise<string | undefined> {
  const setup = setupOf(settings, harness, env);
  const agent = (await loadAgents()).get(harness);
  if (settings.sandbox.shareLogin || agent?.findLogin(setup) !== 'browser') return undefined;
  return `${harness} has only a browser login, which stays outside the sandbox; ${waysToSignIn(agent)}`;
}

export function waysToSignIn({ keyAdvice }: BuiltInAgent): string {
  return `${keyAdvice}, or set routing.sandbox.shareLogin to true, which lets agents read your browser login`;
}

/** Brings a conversation to where its next run will look for it: into the work item's home, or back out. */
export async function carryConversation(
  setup: Setup,
  { harness, id, home, into }: { harness: string; id: string; home: string; into: 'home' | 'operator' },
): Promise<void> {
  const agent = (await loadAgents()).get(harness);
  if (!agent?.transcripts || !CONVERSATION_ID.test(id)) return;
  const { at, filesOf } = agent.transcripts;
  const outside = join(agent.folder(setup), basename(at));
  if (!existsSync(outside) || !existsSync(home)) return;
  const places = [
    { files: new AgentFolder(realpathSync(outside)), under: '.' },
    { files: new AgentFolder(home), under: at },
  ] as const;
  const [from, to] = into === 'home' ? places : [places[1], places[0]];
  for (const path of filesOf(from.files, from.under, id)) {
    const target = join(to.under, relative(from.under, path));
    // A transcript only grows.
    if ((from.files.stat(path)?.size ?? 0) > (to.files.stat(target)?.size ?? -1))
      to.files.copy(from.files, path, target);
  }
}
