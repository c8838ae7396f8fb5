import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { z } from 'zod';
import { setupOf } from '../../../libs/agents/drivers.ts';
import { carryConversation, findLoginProblem, furnishAgent, linkOwnPaths } from '../../../libs/agents/home/furnish.ts';
import { Home } from '../../../libs/agents/home/home.ts';
import { furnishPackageSources } from '../../../libs/agents/home/packages.ts';
import { homeOf } from '../../../libs/config/home.ts';
import { harnessesSchema, harnessTrustSchema } from '../../../libs/config/sections/routing/harnesses.ts';
import { sandboxSchema } from '../../../libs/config/sections/routing/machine.ts';
import { isLocalhost, parseAddress } from '../../../libs/sandbox/gateway/address.ts';
import {
  GATEWAY_PORT,
  GATEWAY_URL,
  runPolicySchema,
  runSocket,
  writePolicy,
} from '../../../libs/sandbox/gateway/policy.ts';
import { policySchema } from '../../../libs/sandbox/types.ts';
import { errorText } from '../../../libs/text/error-text.ts';
import { shellWord } from '../../../libs/text/escape.ts';

// What needs the operator's files and environment. A runner in a container has its host do it.

/** An errand may hold secrets, so it is no argument. */
export const ERRAND_VARIABLE = 'THE_LOOP_ERRAND';

const texts = z.array(z.string()).readonly();

const aboutHarness = z.object({
  settings: z.object({
    sandbox: sandboxSchema,
    passEnv: z.array(z.string()),
    harnesses: harnessesSchema,
    harnessArgs: z.record(z.string(), z.array(z.string())),
    harnessTrust: harnessTrustSchema,
  }),
  /** Empty for a program of no harness. */
  harness: z.string(),
});

export const errandSchema = z.discriminatedUnion('kind', [
  aboutHarness.extend({ kind: z.literal('check-login') }),
  aboutHarness.extend({ kind: z.literal('carry-out'), home: z.string(), conversationId: z.string() }),
  aboutHarness.extend({
    kind: z.literal('open-run'),
    ...{ folder: z.string(), runId: z.string(), home: z.string(), cwd: z.string(), bin: z.string(), trusted: texts },
    conversationId: z.string().optional(),
    policy: runPolicySchema.pick({
      runner: true,
      itemId: true,
      purpose: true,
      verbs: true,
      routes: true,
      grantedHosts: true,
    }),
  }),
]);
export type Errand = z.infer<typeof errandSchema>;

export const errandResultSchema = z.object({
  grant: policySchema.omit({ cwd: true }).partial().optional(),
  problem: z.string().optional(),
});
export type ErrandResult = z.infer<typeof errandResultSchema>;

export async function doErrand(errand: Errand, env: NodeJS.ProcessEnv): Promise<ErrandResult> {
  const { settings, harness } = errand;
  try {
    if (errand.kind === 'carry-out') {
      const { home, conversationId: id } = errand;
      await carryConversation(setupOf(settings, harness, env), { harness, id, home, into: 'operator' });
      return {};
    }
    const problem = await findLoginProblem(settings, harness, env);
    return problem || errand.kind === 'check-login' ? { problem } : { grant: await openRun(errand, env) };
  } catch (error) {
    return { problem: errorText(error) };
  }
}

async function openRun(
  {
    settings,
    harness,
    folder,
    runId,
    cwd,
    bin,
    trusted,
    conversationId: id,
    policy,
    home: path,
  }: Extract<Errand, { kind: 'open-run' }>,
  env: NodeJS.ProcessEnv,
): Promise<ErrandResult['grant']> {
  const { passEnv, sandbox } = settings;
  const setup = setupOf(settings, harness, env);
  const socket = runSocket(folder, runId);
  for (const each of [dirname(socket), path]) mkdirSync(each, { recursive: true, mode: 0o700 });

  const home = new Home(path, { cwd, trusted, passEnv, ownHome: homeOf(env), shareLogin: sandbox.shareLogin });
  // Agents run their commands in login shells, and the system's profile resets the PATH.
  const profile = `export PATH=${shellWord(`${bin}:${setup.fullEnv.PATH}`)}:"$PATH"\n`;
  for (const name of ['.profile', '.zprofile']) home.files.replace(name, profile);
  furnishPackageSources(home, env);
  linkOwnPaths(home, [...sandbox.readPaths, ...sandbox.writePaths]);
  if (policy.purpose === 'agent' || policy.purpose === 'critic') await furnishAgent(home, settings, harness, env);
  if (id) await carryConversation(setup, { harness, id, home: path, into: 'home' });

  const variable = (name: string): string | undefined => setup.fullEnv[name] || setup.fullEnv[name.toUpperCase()];
  const proxies = { http: variable('http_proxy'), https: variable('https_proxy'), except: variable('no_proxy') ?? '' };
  const { models, agentHosts, quietHosts, quietOnce, reads, writes, hidden, nestsSandbox } = home;
  writePolicy(folder, runId, {
    ...policy,
    openedAt: Date.now(),
    allowHosts: sandbox.allowHosts,
    agentHosts,
    quietHosts,
    quietOnce,
    models,
    proxies,
  });

  // The sandbox's loopback is its own, for the servers that it starts. An allowed port of the machine's appears there.
  const inside = { http_proxy: GATEWAY_URL, https_proxy: GATEWAY_URL, no_proxy: 'localhost,127.0.0.1,::1' };
  const inBothCases = Object.entries(inside).flatMap(([name, value]) =>
    [name, name.toUpperCase()].map((each) => [each, value]),
  );
  const forwards = sandbox.allowHosts
    .map(parseAddress)
    .flatMap((each) => (each && isLocalhost(each.host) && each.port) || []);
  return {
    ...{ home: path, reads, writes, hidden, nestsSandbox },
    gateway: { socket, port: GATEWAY_PORT, forwards: [...new Set(forwards)].filter((port) => port !== GATEWAY_PORT) },
    env: {
      ...home.env,
      ...Object.fromEntries(inBothCases),
      THE_LOOP_GATEWAY_URL: GATEWAY_URL,
      THE_LOOP_API_URL: GATEWAY_URL,
    },
  };
}
