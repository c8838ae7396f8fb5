import { z } from 'zod';
import { describeFailure, type Machine } from '../../../libs/machine/machine.ts';
import { NOTHING } from '../../../libs/sandbox/policy.ts';
import { policySchema, type Sandbox, type Wrapped, wrappedSchema } from '../../../libs/sandbox/types.ts';
import { errorText } from '../../../libs/text/error-text.ts';

/** It may hold secrets, so it is no argument. */
const REQUEST_VARIABLE = 'THE_LOOP_SANDBOX_REQUEST';
const TIMEOUT_MS = 60_000;

const requestSchema = z.object({ program: z.string(), policy: policySchema });
const answerSchema = z.union([wrappedSchema, z.object({ error: z.string() })]);

/** What is mounted depends on the host's files and environment, which a container cannot see. */
export function sandboxOnHost(machine: Machine, command: string, configFile: string | undefined): Sandbox {
  const wrap: Sandbox['wrap'] = async ([program = '', ...args], policy) => {
    const result = await machine.run({
      argv: [command, 'on-host', 'wrap'],
      // A variable holds less than a command line does, so the arguments stay here.
      env: { THE_LOOP_CLI_CONFIG: configFile ?? '', [REQUEST_VARIABLE]: JSON.stringify({ program, policy }) },
      timeoutMs: TIMEOUT_MS,
    });
    if (result.outcome !== 'exited' || result.code !== 0)
      throw new Error(describeFailure('the sandbox on the host', result, { timeoutMs: TIMEOUT_MS }));
    const answer = answerSchema.parse(JSON.parse(result.stdout));
    if ('error' in answer) throw new Error(answer.error);
    return { argv: [...answer.argv, ...args], env: answer.env };
  };
  let hasWorked = false;
  return {
    wrap,
    async problem(): Promise<string | undefined> {
      const problem = hasWorked
        ? undefined
        : await wrap(['true'], { ...NOTHING, cwd: '/usr' }).then(() => undefined, errorText);
      hasWorked = !problem;
      return problem;
    },
  };
}

/** The host's end. */
export function answerOnHost(sandbox: Sandbox, env: NodeJS.ProcessEnv): Promise<Wrapped | { error: string }> {
  const { program, policy } = requestSchema.parse(JSON.parse(env[REQUEST_VARIABLE] ?? ''));
  return sandbox.wrap([program], policy).catch((error) => ({ error: errorText(error) }));
}
