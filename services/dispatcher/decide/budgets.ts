import type { Config } from '../../../libs/config/schema.ts';
import type { WantedSession } from '../../../libs/domain/record.ts';
import type { DailyUsage } from '../../../libs/domain/usage.ts';
import { addUsage, dayOf, NO_USAGE, totalTokens, type Usage, usageSince } from '../../../libs/domain/usage.ts';
import type { Decision } from './decision.ts';

type Scope = keyof Config['budgets'];
type Measure = keyof Config['budgets'][Scope];

interface Breach {
  scope: Scope;
  measure: Measure;
  limit: number;
}

const SCOPES: Record<Scope, string> = {
  perItem: 'for one work item',
  perItemPerDay: 'for one work item in a day',
  perRepositoryPerDay: 'for this repository in a day',
  perDay: 'for all work items in a day',
};

export function spend(decision: Decision, usage: Partial<Usage>): void {
  const { record, circumstances } = decision;
  const day = dayOf(circumstances.now);
  const total = addUsage(record.spending?.total ?? NO_USAGE, usage);
  const latest = { day, usage: addUsage(onDay(record.spending?.latest, day), usage) };
  record.spending = { ...record.spending, total, latest };
  decision.effects.push({ type: 'usage', day, ref: decision.ref, usage: addUsage(NO_USAGE, usage) });
}

/** Pauses a work item that has reached a limit. A turn that is running goes on to its end. */
export function enforceBudgets(decision: Decision): void {
  const session = decision.openSession;
  const [breach] = session?.status === 'active' ? breaches(decision) : [];
  if (!session || !breach) return;
  // Idle items are not told of a shared limit until it holds one of their messages.
  const isAffected = decision.effects.some(
    ({ type }) => type === 'usage' || type === 'message' || type === 'reconcile',
  );
  if (!isAffected) return;

  Object.assign(session, { status: 'paused', heldAfter: 0, isOverBudget: true });
  const { scope, measure, limit } = breach;
  decision.log('budget.exceeded', { scope, measure, limit });
  decision.log('session.paused', { harness: session.harness });
  const amount = measure === 'costUsd' ? `$${limit}` : `${limit} ${measure}`;
  const body =
    `\`${decision.ref}\` is paused: the limit of ${amount} ${SCOPES[scope]} (\`budgets.${scope}.${measure}\`) is reached. ` +
    `Messages are held. Comment \`${decision.settings.control.keywords.resume}\` to grant the same allowance again.`;
  decision.notify({ kind: 'report', topic: 'budget', body });
}

/** Every limit that is reached counts afresh from now. */
export function grantAllowance(decision: Decision, session: WantedSession): void {
  if (!session.isOverBudget) return;
  session.isOverBudget = undefined;
  const day = dayOf(decision.circumstances.now);
  const used = usedSoFar(decision);
  const spending = decision.record.spending ?? { total: NO_USAGE, latest: { day, usage: NO_USAGE } };
  for (const { scope } of breaches(decision)) {
    spending.allowance = {
      ...spending.allowance,
      [scope]: scope === 'perItem' ? used[scope] : { day, usage: used[scope] },
    };
  }
  decision.record.spending = spending;
  decision.log('budget.extended', {});
}

function usedSoFar({ record: { spending }, circumstances, effects }: Decision): Record<Scope, Usage> {
  const justNow = effects.flatMap((effect) => (effect.type === 'usage' ? effect.usage : []));
  return {
    perItem: spending?.total ?? NO_USAGE,
    perItemPerDay: onDay(spending?.latest, dayOf(circumstances.now)),
    perRepositoryPerDay: justNow.reduce(addUsage, circumstances.usedTodayHere ?? NO_USAGE),
    perDay: justNow.reduce(addUsage, circumstances.usedToday ?? NO_USAGE),
  };
}

function breaches(decision: Decision): Breach[] {
  const { budgets } = decision.settings;
  const limits = (Object.keys(SCOPES) as Scope[]).flatMap((scope) =>
    Object.entries(budgets[scope]).flatMap(([measure, limit]) =>
      limit ? { scope, measure: measure as Measure, limit } : [],
    ),
  );
  if (limits.length === 0) return [];
  const used = usedSoFar(decision);
  const { allowance } = decision.record.spending ?? {};
  const day = dayOf(decision.circumstances.now);
  return limits.filter(({ scope, measure, limit }) => {
    const counted = usageSince(
      scope === 'perItem' ? (allowance?.perItem ?? NO_USAGE) : onDay(allowance?.[scope], day),
      used[scope],
    );
    return (measure === 'tokens' ? totalTokens(counted) : (counted[measure] ?? 0)) >= limit;
  });
}

function onDay(daily: DailyUsage | undefined, day: string): Usage {
  return daily?.day === day ? daily.usage : NO_USAGE;
}
