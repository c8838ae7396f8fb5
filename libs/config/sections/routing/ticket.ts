import { z } from 'zod';
import { count, seconds, section } from '../../field-types.ts';

const expected =
  'must be one GitHub login, gitea:<login>, id:<number>, team:<org>/<name> or role:write, with no space after the colon.';

const PERSON =
  /^((gitea:)?(id:[1-9]\d*|role:write|team:\w[\w.-]*\/\w[\w.-]*)|gitea:\w[\w.-]*|[a-z0-9][a-z0-9_-]*(\[bot\])?)$/;

export const authorizedUsersSchema = z.array(
  z
    .union([z.string(), z.number()], expected)
    .transform((entry) => String(entry).trim().toLowerCase())
    // A team is mentioned as `@org/name`.
    .transform((entry) =>
      entry.replace(/^@?(?:github:|(gitea:))?@?/, '$1').replace(/(?:team:@?)?([\w.-]+\/)/, 'team:$1'),
    )
    .refine((entry) => PERSON.test(entry), expected),
);

export const triggersSchema = section(
  "What else than a command calls the agent. The account is the token's or the App's.",
  {
    mention: z
      .boolean()
      .default(false)
      .describe('A request that mentions the account starts a session, with no label.'),
    assignment: z
      .boolean()
      .default(false)
      .describe('Assigning a ticket to the account starts a session, with no label.'),
    mentionOnly: z
      .boolean()
      .default(false)
      .describe('Keep comments from the agent until one mentions the account; it then gets them all.'),
  },
);

const TURN_OFF = ' Empty turns the command off.';

function keyword(command: string, effect: string): z.ZodDefault<z.ZodString> {
  return z
    .string()
    .trim()
    .default(`the-loop ${command}`)
    .describe(effect + TURN_OFF);
}

const keywordsSchema = section('The phrase for each command.', {
  start: keyword('start', 'Starts a session.'),
  stop: keyword('stop', 'Closes the session.'),
  pause: keyword('pause', 'Holds messages.'),
  resume: keyword('resume', 'Delivers held messages and carries on.'),
  execute: keyword('execute', 'Tells the agent to go ahead.'),
  contribute: keyword('contribute', 'Is not offered, and is answered with the commands to use.'),
  do: keyword('do', 'Starts a session for a one-off task.'),
  interrupt: keyword('interrupt', 'Stops the running turn.'),
  allow: keyword('allow', 'Allows a request.'),
  deny: keyword('deny', 'Denies a request.'),
  answer: keyword('answer', "Answers a request's question."),
  cleanup: keyword('cleanup', 'Closes the session and sets its checkout aside.'),
  status: keyword('status', 'Says how the session stands.'),
  help: keyword('help', 'Lists the commands, and what a start may choose.'),
}).superRefine((keywords, context) => {
  const owners = new Map<string, string>();
  for (const [command, phrase] of Object.entries(keywords)) {
    const folded = phrase.toLowerCase().replace(/\s+/g, ' ');
    const owner = owners.get(folded);
    if (owner) context.addIssue({ code: 'custom', path: [command], message: `is the same as the ${owner} keyword.` });
    else if (folded) owners.set(folded, command);
  }
});

/** What a command does, for people on the ticket. */
export function effectOf(command: string): string {
  return String(Object(keywordsSchema.unwrap().shape)[command].description).replace(TURN_OFF, '');
}

export const controlSchema = section('Commands written in comments.', {
  enabled: z.boolean().default(true).describe('Obey command keywords. Off also lifts `requireStartCommand`.'),
  requireStartCommand: z.boolean().default(true).describe('The label alone starts nothing.'),
  keywords: keywordsSchema,
});

const reaction = z.enum(['+1', '-1', 'laugh', 'confused', 'heart', 'hooray', 'rocket', 'eyes', '']);

export const reactionsSchema = section('Reactions on comments.', {
  enabled: z.boolean().default(true).describe('React to a comment to show what became of it.'),
  started: reaction.default('eyes').describe('When it is taken up. Empty: none.'),
  completed: reaction.default('hooray').describe('When it is delivered. Empty: none.'),
  error: reaction.default('confused').describe('When it is given up. Empty: none.'),
});

export const ciSchema = section('Failed checks and merge conflicts.', {
  enabled: z.boolean().default(true).describe('Tell the agent of failed checks and merge conflicts.'),
  maxRounds: count.default(5).describe('Failure messages for one pull request, after which a person is asked.'),
  settleSeconds: seconds
    .default(60)
    .describe('How long a failure waits for checks that still run, so that they make one message.'),
  logLines: count.default(40).describe("Lines to quote from the end of a failing Actions step's log."),
});
