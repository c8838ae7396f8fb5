import { z } from 'zod';
import {
  argumentList,
  count,
  delaySeconds,
  filePath,
  isBranchName,
  labelName,
  nonEmptyText,
  periodSeconds,
  positive,
  seconds,
  section,
  variableName,
  whenValid,
} from '../../field-types.ts';
import { nearMiss } from '../../near-miss.ts';
import { builtInHarnesses, harnessesSchema, harnessTrustSchema } from './harnesses.ts';
import { sandboxSchema, tmuxSchema, workspaceSchema } from './machine.ts';
import { authorizedUsersSchema, ciSchema, controlSchema, reactionsSchema, triggersSchema } from './ticket.ts';

const modelName = z
  .string()
  .trim()
  .regex(/^(?!-)\S*$/, "must be a model's name, with no spaces.");

const routingKeys = z.strictObject({
  enabled: z.boolean().default(true).describe('Act on events.'),
  authorizedUsers: authorizedUsersSchema
    .prefault([])
    .describe(
      'Who is obeyed: logins, `id:<number>`, `team:<org>/<name>` or `role:write`, after `gitea:` on Gitea. Empty: nobody.',
    ),
  approvers: authorizedUsersSchema.optional().describe('Those of them who may approve at a gate. Unset: all.'),
  securityApprovers: authorizedUsersSchema
    .optional()
    .describe('Those of them who may give a security sign-off. Unset: `approvers`.'),
  membershipCacheSeconds: seconds.default(60).describe("How long a team's or a role's members are remembered."),
  triggers: triggersSchema,
  defaultHarness: nonEmptyText
    .default('claude')
    .describe('Agent for new sessions: `claude`, `codex`, `cursor` or a name under `routing.harnesses`.'),
  model: modelName.default('').describe("The default agent's model. Empty: its own choice."),
  baseBranch: z
    .string()
    .trim()
    .refine((name) => name === '' || isBranchName(name), 'must be the name of a branch.')
    .default('')
    .describe("The branch that an issue's work starts from and is proposed to. Empty: the default branch."),
  instructions: z.string().trim().default('').describe("The operator's own words for the agent's first prompt."),
  choices: section('What the start command may pick, besides the settings above.', {
    agents: z
      .array(nonEmptyText)
      .optional()
      .describe('For `agent=`. Unset: those under `harnesses` and `choices.models`.'),
    models: z
      .record(z.string(), z.array(modelName.min(1)))
      .prefault({})
      .describe('For `model=`, by agent.'),
    baseBranches: z
      .array(nonEmptyText.refine((name) => isBranchName(name.replaceAll('*', 'x')), 'must be the name of a branch.'))
      .prefault([])
      .describe('For `base=`. A `*` stands for any text but `/`.'),
  }),
  spawnOnUnmatched: z
    .enum(['never', 'labeled', 'always'])
    .default('labeled')
    .describe('Which work items may get a session.'),
  autoExecuteLabel: labelName.min(1).default('the-loop: auto-execute').describe('The label that opts an item in.'),
  spawnWorkdir: filePath
    .default('')
    .describe('Folder that agents run in. Setting it without `routing.workspace.root` turns checkouts off.'),
  maxConcurrentDispatches: count
    .default(16)
    .describe('Checkouts being prepared at once, for each platform. Deliveries do not wait for them.'),
  dispatchTimeoutSeconds: periodSeconds.default(1800).describe('Time limit for a slow step, such as a clone.'),
  retryDelaySeconds: delaySeconds.default(5).describe('First backoff step after a failed spawn or delivery.'),
  waitNoticeSeconds: seconds.default(300).describe('A message that waits longer is reported on the ticket, once.'),
  maxLiveSessions: count
    .optional()
    .describe("Most agents running on one runner. Unset: one for each 384 MiB of the machine's memory."),
  maxLiveSessionsPerRepository: count
    .optional()
    .describe('Most agents running for one repository, on all runners together.'),
  hibernateAfterSeconds: positive
    .default(1800)
    .describe('End an agent that is idle this long; its next message resumes it.'),
  stallAfterSeconds: periodSeconds
    .default(1800)
    .describe('Report a working agent that shows no sign of life for this long.'),
  promptTemplate: filePath.optional().describe('Template file for messages. Unset: the built-in one.'),
  spawnPromptTemplate: filePath.optional().describe('Template file for the first prompt. Unset: the built-in one.'),
  linkRepositories: z
    .array(
      z
        .string()
        .trim()
        .regex(/^[\w.*-]+\/[\w.*-]+$/, 'must be OWNER/REPO, in which * stands for any text.'),
    )
    .prefault([])
    .describe('Besides its own, the repositories whose pull requests an agent may link: `owner/repo` or `owner/*`.'),
  control: controlSchema,
  ci: ciSchema,
  approvals: section('Requests: dialogs, refused hosts and changes to CI workflows.', {
    enabled: z
      .boolean()
      .default(true)
      .describe('Post dialogs, refused hosts and workflow changes on the ticket, to be answered there.'),
  }),
  progress: section('What the ticket shows of the work.', {
    enabled: z.boolean().default(true).describe('Keep a status comment, and post the answer that ends a turn.'),
  }),
  interaction: section('How the agent talks to people.', {
    mode: z
      .enum(['work-item', 'cli'])
      .default('work-item')
      .describe('Where the agent is told to ask questions: on the ticket or in its terminal.'),
  }),
  workspace: workspaceSchema,
  sandbox: sandboxSchema,
  passEnv: z
    .array(variableName)
    .prefault([])
    .describe("Names of the runner's variables that agents get, besides the usual ones."),
  tmux: tmuxSchema,
  harnesses: harnessesSchema.prefault({}).describe('Terminal agents, by name.'),
  harnessArgs: z.record(z.string(), argumentList).prefault({}).describe('Extra arguments, by harness name.'),
  harnessTrust: harnessTrustSchema.prefault({}).describe("The agent's start-up dialogs."),
  reactions: reactionsSchema,
  announce: section('The attach announcement.', {
    enabled: z.boolean().default(true).describe('Post how to attach when a session starts.'),
  }),
  graph: section('The process graph.', {
    enabled: z.boolean().default(true).describe('Walk the spec process in repositories that ask for it.'),
    specDir: z
      .string()
      .default('')
      .describe("Spec folder inside every checkout. Empty: each repository's own setting."),
  }),
});

function checkHarnessNames(routing: z.output<typeof routingKeys>, context: z.RefinementCtx): void {
  const known = [...new Set([...builtInHarnesses, ...Object.keys(routing.harnesses)])];
  const check = (name: string, path: (string | number)[]): void => {
    if (known.includes(name)) return;
    const meant = nearMiss(name, known);
    const advice = meant ? `Did you mean ${meant}?` : `Use one of ${known.join(', ')}, or add it to routing.harnesses.`;
    context.addIssue({ code: 'custom', path, message: `names the unknown harness "${name}". ${advice}` });
  };
  check(routing.defaultHarness, ['defaultHarness']);
  for (const name of Object.keys(routing.harnessArgs)) check(name, ['harnessArgs', name]);
  for (const name of Object.keys(routing.choices.models)) check(name, ['choices', 'models', name]);
  for (const [index, name] of (routing.choices.agents ?? []).entries()) check(name, ['choices', 'agents', index]);
}

export const routingSchema = routingKeys.superRefine(checkHarnessNames, {
  when: whenValid('defaultHarness', 'harnesses', 'harnessArgs', 'choices'),
});
