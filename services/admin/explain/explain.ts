import { z } from 'zod';
import { type Explanation, explanationSchema, type Verdict } from '../../../libs/api/diagnosis.ts';
import { summarizeStatus } from '../../../libs/api/status.ts';
import type { Ref } from '../../../libs/domain/work-item.ts';
import type { LogLine } from '../../../libs/event-log/log-line.ts';
import { readEvents } from '../../../libs/event-log/read-events.ts';
import { formatRef, parseRef } from '../../../libs/platform/refs.ts';
import { platformOf } from '../../../libs/platform/registry.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { type Api, counted, reads } from '../api.ts';
import { deliveriesOf, readUndelivered } from '../deliveries/list.ts';
import type { SessionFacts } from '../sessions/facts.ts';
import { adviseOnDelivery, adviseOnSession } from './advise.ts';
import { dropReason, POST_AGAIN, wordStep } from './steps.ts';

const MOST_STEPS = 200;
const ENDINGS = /^(dispatch\.(succeeded|dropped|error)|routing\.dropped|control\.|poll\.comment_failed)/;
/** These drop a second copy, and say nothing of what became of the first. */
const REPEATS: unknown[] = ['duplicate-delivery', 'sent-with-review'];

const targetQuery = z.object({ target: z.string().describe("A comment's URL, or a ref.") });

export function explainRoutes(api: Api, context: ServiceContext): void {
  const route = reads('Tell what happened to a comment or a work item', explanationSchema, targetQuery);
  api.get('/explain', route, ({ query }) => explain(context, query.target.trim()));
}

/** What happened to the comment or the work item that `target` names, and what to do next. */
async function explain(context: ServiceContext, target: string): Promise<Explanation> {
  const config = context.config();
  const named = parseRef(target, config);
  const anchor = commentAnchor(target);
  const filter = anchor ? { commentAnchor: anchor } : ({ workItem: formatRef(named), level: 'info' } as const);
  const found = await readEvents(config.eventLog.path, { ...filter, limit: MOST_STEPS });
  const lines = found.filter((line) => isOfPlatform(line, named));
  // A comment on a pull request belongs to the work item that it was routed to. Later copies are never routed.
  const placed = lines.filter(({ work_item }) => typeof work_item === 'string');
  const routedTo = String((placed.findLast(isDecision) ?? placed.at(-1))?.work_item ?? formatRef(named));
  const { sessions, setAside } = await readUndelivered(context, routedTo, 'routed');
  const [facts] = sessions;
  const workItem = facts?.ref ?? routedTo;
  const steps = (anchor ? lines : withoutEchoes(lines))
    .filter(({ event }) => !event.startsWith('reaction.'))
    .map(wordStep);
  if (!anchor) {
    const { summary, next } = adviseOnSession(workItem, facts, config);
    const note = setAside.length > 0 ? ` Note: ${counted(setAside.length, 'message')} set aside.` : '';
    const look = note ? [`See why with \`the-loop deliveries list --work-item ${workItem}\`.`] : [];
    return { workItem, comment: null, steps, summary: summary + note, next: [...next, ...look] };
  }

  const undelivered = [...sessions.flatMap(deliveriesOf), ...setAside].findLast(({ link }) => link.endsWith(anchor));
  let verdict: Verdict;
  if (undelivered) verdict = adviseOnDelivery(undelivered, facts);
  else if (isUnvetted(lines)) verdict = await adviseOnVetting(context, workItem);
  else if (lines.length > 0) verdict = verdictOfLog(lines, await laterBriefing(context, facts, lines));
  else verdict = await explainSilence(context, workItem);
  return { workItem, comment: target, steps, ...verdict };
}

/** Each platform numbers its own comments, so an anchor alone may name two. */
function isOfPlatform({ work_item, work_items }: LogLine, { provider }: Ref): boolean {
  return [work_item ?? work_items ?? []].flat().every((ref) => String(ref).startsWith(`${provider}:`));
}

function isDecision({ event, reason }: LogLine): boolean {
  return (event.startsWith('dispatch.') || ENDINGS.test(event)) && !REPEATS.includes(reason);
}

/** Each comment that we post comes back and is dropped, which would read as if someone's had not arrived. */
function withoutEchoes(lines: LogLine[]): LogLine[] {
  const posted = new Set(lines.flatMap(({ url }) => url ?? []));
  return lines.filter(({ reason, comment_url }) => reason !== 'self-authored' || !posted.has(String(comment_url)));
}

/** The end of a comment's URL as a platform's API spells it. A page of changed files spells an inline comment `#r1`. */
function commentAnchor(target: string): string | undefined {
  const [, kind, id] = /^https?:.*#(issuecomment-|pullrequestreview-|discussion_r|r)(\d+)$/i.exec(target) ?? [];
  return kind && `#${kind === 'r' ? 'discussion_r' : kind.toLowerCase()}${id}`;
}

function isUnvetted(lines: LogLine[]): boolean {
  return lines.findLast((line) => line.event === 'routing.unvetted' || isDecision(line))?.event === 'routing.unvetted';
}

async function adviseOnVetting({ config }: ServiceContext, workItem: string): Promise<Verdict> {
  const [cause] = await readEvents(config().eventLog.path, { type: 'routing.membership_error', workItem, limit: 1 });
  return {
    summary: `It is waiting until its author's teams and roles are known${cause ? `: ${cause.error}` : '.'}`,
    next: ['Mend that, or list its author by name in authorizedUsers. It is then acted on within half a minute.'],
  };
}

type LaterBriefing = 'has-it' | 'lacks-it' | 'none';

/** Whether the comment of these lines is in the first prompt of the session that is open now. */
async function laterBriefing(
  { store }: ServiceContext,
  facts: SessionFacts | undefined,
  lines: LogLine[],
): Promise<LaterBriefing> {
  if (!facts?.wanted.briefed || facts.wanted.status === 'closed') return 'none';
  const thread = (await store.briefings.get(facts.itemId))?.thread ?? [];
  const nodeIds = new Set(lines.flatMap(({ comment_id }) => comment_id ?? []));
  return thread.some(({ nodeId }) => nodeId && nodeIds.has(nodeId)) ? 'has-it' : 'lacks-it';
}

function verdictOfLog(lines: LogLine[], briefing: LaterBriefing): Verdict {
  const last = lines.findLast(({ event, reason }) => ENDINGS.test(event) && !REPEATS.includes(reason));
  const isQueued = lines.some(({ event }) => event === 'dispatch.queued');
  if (!last && isQueued) return { summary: 'It has just left the queue.', next: ['Ask again in a moment.'] };
  if (!last && lines.some(({ event }) => event === 'dispatch.deferred'))
    return {
      summary: 'It is kept until a comment mentions the-loop.',
      next: ["Mention the-loop's account on the ticket."],
    };
  if (!last) {
    const next = [
      'Check with `the-loop status` that the dispatcher is running, and that ingest can reach the tracker.',
    ];
    return { summary: 'It was received, and nothing has been decided about it yet.', next };
  }
  // Such a comment is also refused as text, but the refused command is what its author cares about.
  const refusal = last.reason === 'awaiting-start' && lines.find(({ event }) => event === 'control.rejected');
  const ending = refusal || last;
  const summary = wordStep(ending).text;
  switch (ending.event) {
    case 'dispatch.succeeded':
      return { summary: 'It was delivered to the agent.', next: [] };
    case 'control.command':
      return { summary, next: [] };
    case 'control.ambiguous':
      return { summary, next: ['Post one command at a time.'] };
    case 'dispatch.error':
      if (lines.findLast(({ event }) => /^(delivery\.|dispatch\.error)/.test(event))?.event === 'delivery.retried')
        return { summary: 'It was set aside, and has been queued again.', next: ['Ask again in a moment.'] };
      return { summary: `${summary} It is no longer kept.`, next: [POST_AGAIN] };
    case 'poll.comment_failed':
      return { summary, next: [POST_AGAIN] };
    default: {
      const lackedSession = ending.reason === 'awaiting-start' || ending.reason === 'session-closed';
      if (lackedSession && briefing === 'has-it')
        return { summary: `${summary} It is in the first prompt of the session that began later.`, next: [] };
      if (lackedSession && briefing === 'lacks-it')
        return { summary, next: ['The first prompt of the session that began later lacks it, so post it again.'] };
      const { remedy } = dropReason(ending);
      return { summary, next: remedy ? [remedy] : [] };
    }
  }
}

/** For a comment of which there is no trace: what could have kept it from us. */
async function explainSilence({ store, config: readConfig }: ServiceContext, ref: string): Promise<Verdict> {
  const config = readConfig();
  const { polling, eventLog } = config;
  const { services } = summarizeStatus(config, [...(await store.heartbeats.all()).values()], []);
  const next = services
    .filter(({ state }) => state === 'not-running' || state === 'unhealthy')
    .map(({ name, state, detail }) => `${name} is ${state}${detail ? `: ${detail}` : '; run `the-loop start`'}.`);

  if (!eventLog.enabled) next.push('Turn on eventLog.enabled: without the log, only undelivered comments are known.');
  if (platformOf(parseRef(ref)).webhook(config).enabled) {
    const [rejected] = await readEvents(eventLog.path, { type: 'webhook.rejected', since: '1d', limit: 1 });
    if (rejected) next.push(`A webhook was rejected at ${rejected.ts} (${rejected.reason}); check the webhook secret.`);
    next.push("Find it under the repository's Settings, Webhooks, Recent Deliveries, and redeliver it.");
  }
  next.push(
    polling.enabled
      ? 'Wait for the next poll, and check that polling.sources names the repository and the ticket has the label.'
      : 'Turn on polling.enabled, so that comments whose webhook is lost are found.',
    `Or give the agent the text yourself, with \`the-loop sessions reply --work-item ${ref} --text <text>\`.`,
  );
  return {
    summary: 'the-loop has no trace of this comment: it was never received, or is older than the event log.',
    next,
  };
}
