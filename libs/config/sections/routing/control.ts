import { z } from 'zod';

function keyword(command: string, effect: string): z.ZodDefault<z.ZodString> {
  return z.string().trim().default(`the-loop ${command}`).describe(`${effect} Empty turns the command off.`);
}

const keywordsSchema = z
  .strictObject({
    start: keyword('start', 'Starts a session.'),
    stop: keyword('stop', 'Closes the session.'),
    pause: keyword('pause', 'Holds messages.'),
    resume: keyword('resume', 'Delivers held messages and carries on.'),
    execute: keyword('execute', 'Tells the agent to go ahead.'),
    contribute: keyword('contribute', 'Starts a session for a contribution.'),
    do: keyword('do', 'Starts a session for a one-off task.'),
    cleanup: keyword('cleanup', 'Closes the session and removes its checkout.'),
  })
  .superRefine((keywords, context) => {
    const owners = new Map<string, string>();
    for (const [command, phrase] of Object.entries(keywords)) {
      const folded = phrase.toLowerCase().replace(/\s+/g, ' ');
      const owner = owners.get(folded);
      if (owner) context.addIssue({ code: 'custom', path: [command], message: `is the same as the ${owner} keyword.` });
      else if (folded) owners.set(folded, command);
    }
  });

export const controlSchema = z.strictObject({
  enabled: z.boolean().default(true).describe('Obey command keywords. Off also lifts `requireStartCommand`.'),
  requireStartCommand: z.boolean().default(true).describe('The label alone starts nothing.'),
  keywords: keywordsSchema.prefault({}).describe('The phrase for each command.'),
});
