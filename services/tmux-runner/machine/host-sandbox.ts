import { z } from 'zod';
import { describeFailure, type Machine } from '../../../libs/machine/machine.ts';
import { NOTHING } from '../../../libs/sandbox/policy.ts';
import { untilItWorks, wordProblem } from '../../../libs/sandbox/problem.ts';
import { type Policy, policySchema, problemSchema, type Sandbox, wrappedSchema } from '../../../libs/sandbox/types.ts';

/** It may hold secrets, so it is no argument. */
const REQUEST_VARIABLE = 'THE_LOOP_SANDBOX_REQUEST';
const TIMEOUT_MS = 60_000;

const requestSchema = z.object({ program: z.string(), policy: policySchema });
const answerSchema = z.union([wrappedSchema, problemSchema]);
type Answer = z.infer<typeof answerSchema>;

/** What is mounted depends on the host's files and environment, which a container cannot see. */
export function sandboxOnHost(machine: Machine, command: string, configFile: string | undefined): Sandbox {
  async function ask(program: string, policy: Policy): Promise<Answer> {
    const result = await machine.run({
      argv: [command, 'on-host', 'wrap'],
      env: { THE_LOOP_CLI_CONFIG: configFile ?? '', [REQUEST_VARIABLE]: JSON.stringify({ program, policy }) },
      timeoutMs: TIMEOUT_MS,
    });
    if (result.outcome === 'exited' && result.code === 0) return answerSchema.parse(JSON.parse(result.stdout));
    const reason = describeFailure("the-loop's command on the host", result, { timeoutMs: TIMEOUT_MS });
    return { reason, fix: 'run `the-loop doctor` on the host' };
  }

  return {
    problem: untilItWorks(async () => {
      const answer = await ask('true', { ...NOTHING, cwd: '/usr' });
      return 'reason' in answer ? answer : undefined;
    }),
    // A variable holds less than a command line does, so the arguments stay here.
    async wrap([program = '', ...args], policy) {
      const answer = await ask(program, policy);
      if ('reason' in answer) throw new Error(wordProblem(answer));
      return { argv: [...answer.argv, ...args], env: answer.env };
    },
  };
}

/** The host's end. */
export async function answerOnHost(sandbox: Sandbox, env: NodeJS.ProcessEnv): Promise<Answer> {
  const { program, policy } = requestSchema.parse(JSON.parse(env[REQUEST_VARIABLE] ?? ''));
  return (await sandbox.problem()) ?? sandbox.wrap([program], policy);
}
