import { effectOf } from '../../../libs/config/sections/routing/ticket.ts';
import { agentChoices, type Settings } from '../../../libs/config/settings.ts';
import type { CommentEvent } from '../../../libs/domain/inbox/ticket-events.ts';
import { nearCommand } from '../../../libs/text/address.ts';
import { baseChoices, listed, modelChoices } from './choices.ts';
import type { Decision } from './decision.ts';
import { statusText } from './progress/status-text.ts';
import { ownLogin } from './triggers.ts';

// Questions that the-loop answers by itself, with no turn of the agent.

type Keywords = Settings['control']['keywords'];

export function isInquiry(command: string): command is 'help' | 'status' {
  return command === 'help' || command === 'status';
}

export function answerInquiry(decision: Decision, { item, actor }: CommentEvent, command: 'help' | 'status'): void {
  decision.log('control.command', { command, command_source: 'comment', actor: actor?.login, effect: 'answered' });
  decision.notify(
    { kind: 'report', topic: command, body: command === 'help' ? help(decision) : status(decision) },
    item,
  );
}

export function hintAtCommand(
  decision: Decision,
  { body, comment, item, actor }: CommentEvent,
  keywords: Keywords,
): void {
  const command = nearCommand(body, { ...keywords, contribute: '' });
  if (!command) return;
  decision.log('control.rejected', { command, actor: actor?.login, reason: 'near-miss' });
  const more = keywords.help && command !== 'help' ? ` \`${keywords.help}\` lists the commands.` : '';
  const hint = `[This comment](${comment.url}) ran no command. Did you mean \`${keywords[command]}\`? Post it as a new comment.${more}`;
  decision.notify({ kind: 'report', topic: 'near-miss', body: hint }, item);
}

function help(decision: Decision): string {
  const { settings } = decision;
  const { control, triggers, spawnOnUnmatched, autoExecuteLabel } = settings;
  const commands = Object.entries(control.keywords).flatMap(([command, keyword]) =>
    keyword && command !== 'contribute' ? `- \`${keyword}\`: ${effectOf(command)}` : [],
  );
  const agents = agentChoices(settings);
  const options: [string, string[], string][] = [
    ['agent', agents.length > 1 ? agents : [], ''],
    ...agents.map((agent): [string, string[], string] => ['model', modelChoices(settings, agent), ` for \`${agent}\``]),
    ['base', settings.choices.baseBranches.length > 0 ? baseChoices(decision) : [], ''],
  ];
  const choices = options.flatMap(([name, values, whose]) =>
    values.length > 0 ? `- \`${name}=\`${whose}: ${listed(values)}` : [],
  );
  const login = ownLogin(decision);
  const account = login ? `\`@${login}\`` : "the-loop's account";
  const habits = [
    spawnOnUnmatched === 'labeled' && `The start command needs the label \`${autoExecuteLabel}\`.`,
    triggers.mention && `A request that mentions ${account} starts a session, with no label.`,
    triggers.assignment && `Assigning the ticket to ${account} starts one, with no label.`,
    triggers.mentionOnly
      ? `The agent gets comments once one mentions ${account}, and reviews at once.`
      : 'Any other comment by an authorized person goes to the agent.',
  ];
  return [
    'Put a command on a line of its own.',
    commands.join('\n'),
    choices.length > 0 && `After \`${control.keywords.start}\` you can choose:\n\n${choices.join('\n')}`,
    habits.filter(Boolean).join(' '),
  ]
    .filter(Boolean)
    .join('\n\n');
}

function status(decision: Decision): string {
  const { ref, record, settings } = decision;
  if (record.session) return statusText(decision, record.session);
  return `\`${ref}\` has no session. Comment \`${settings.control.keywords.start}\` to begin one.`;
}
