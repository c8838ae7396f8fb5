import { isBranchName } from '../../../libs/config/field-types.ts';
import { nearMiss } from '../../../libs/config/near-miss.ts';
import { agentChoices, type Settings } from '../../../libs/config/settings.ts';
import type { CommentEvent } from '../../../libs/domain/inbox/ticket-events.ts';
import { optionsAfter } from '../../../libs/text/address.ts';
import type { Decision } from './decision.ts';
import type { Trigger } from './session-changes.ts';

// What a start may pick. A value is only ever looked up in the config, and no answer repeats it.

export type Picked =
  { outcome: 'none' } | { outcome: 'picked'; choice: Trigger['choice'] } | { outcome: 'refused'; why: string };

const NAMES = ['agent', 'model', 'base'];
const OTHER_OPTION = /^[\s,;]+(?:(?:--?|[–—])\p{L}|[\w.-]+=)/u;

export function listed(values: readonly string[]): string {
  return values.map((value) => `\`${value}\``).join(', ');
}

export function modelChoices({ defaultHarness, model, choices }: Settings, agent: string): string[] {
  return [...new Set([...(agent === defaultHarness && model ? [model] : []), ...(choices.models[agent] ?? [])])];
}

export function baseChoices({ settings, record }: Decision): string[] {
  const usual = settings.baseBranch || record.item.code.defaultBranch;
  return record.item.kind === 'issue'
    ? [...new Set([...(usual ? [usual] : []), ...settings.choices.baseBranches])]
    : [];
}

export function pick(decision: Decision, body: string, keyword: string): Picked {
  const { settings, openSession: session, record } = decision;
  const { options, rest } = optionsAfter(body, keyword, NAMES);
  if (options.length === 0) return { outcome: 'none' };
  const refused = (why: string): Picked => ({ outcome: 'refused', why });
  const notAmong = (name: string, value: string, allowed: string[]): Picked => {
    const meant = nearMiss(value, allowed);
    if (allowed.length === 0) return refused(`there is no choice of \`${name}\` here.`);
    return refused(`\`${name}\` can be ${listed(allowed)} here.${meant ? ` Did you mean \`${meant}\`?` : ''}`);
  };
  const given = new Map(options);
  if (OTHER_OPTION.test(rest)) return refused(`the only options are ${listed(NAMES.map((name) => `${name}=`))}.`);
  const [twice] = options.find(([name, value]) => given.get(name) !== value) ?? [];
  if (twice) return refused(`\`${twice}\` is given twice.`);

  const find = (value: string, allowed: string[]): string | undefined =>
    allowed.find((each) => each === value) ?? allowed.find((each) => each.toLowerCase() === value.toLowerCase());
  const [agent, model, base] = NAMES.map((name) => given.get(name));
  const harness =
    agent === undefined ? (session?.harness ?? settings.defaultHarness) : find(agent, agentChoices(settings));
  if (!harness) return notAmong('agent', String(agent), agentChoices(settings));
  const choice: Trigger['choice'] = { harness };
  if (harness !== settings.defaultHarness && !session) choice.model = undefined;
  if (model !== undefined) {
    choice.model = find(model, modelChoices(settings, harness));
    if (!choice.model) return notAmong('model', model, modelChoices(settings, harness));
  }
  if (base !== undefined) {
    const bases = baseChoices(decision);
    choice.baseBranch =
      find(base, bases.filter(isBranchName)) ?? (bases.some((each) => fits(base, each)) ? base : undefined);
    if (!choice.baseBranch) return notAmong('base', base, bases);
  }

  const running = session && { ...session, baseBranch: session.baseBranch ?? record.item.code.defaultBranch };
  if (running && Object.entries(choice).some(([key, value]) => Object(running)[key] !== value))
    return refused(`a session is open with other choices. Comment \`${settings.control.keywords.stop}\` first.`);
  return { outcome: 'picked', choice };
}

/** What a `*` stands for is a person's own text, so it is kept to plain characters. */
function fits(branch: string, pattern: string): boolean {
  const parts = pattern.split('*').map((part) => part.replace(/[^\w/-]/g, '\\$&'));
  return branch.length <= 200 && isBranchName(branch) && new RegExp(`^${parts.join('[\\w.+-]*')}$`).test(branch);
}

export function refuseChoice(decision: Decision, { comment, item, actor }: CommentEvent, why: string): void {
  decision.log('control.rejected', { command: 'start', actor: actor?.login, reason: 'choice' });
  const body = `[This comment](${comment.url}) started nothing, and the agent did not get it: ${why}`;
  decision.notify({ kind: 'report', topic: 'choice', body }, item);
}
