// The verdict. It imports nothing from the product, and knows nothing of the faults.

import { checkErrands, type ErrandEvidence } from './check-errands.ts';

export interface Evidence extends ErrandEvidence {
  /** What people wrote on the platform. Times are in milliseconds; `acceptedAt` is when a webhook got its 2xx. */
  written: Written[];
  /** What the product posted there. */
  posted: { ref: string; body: string }[];
  /** What the agents recorded, oldest first. */
  submits: { ref?: string; run: string; text: string }[];
  /** The text of each of its files, oldest first. */
  eventLog: string[];
}

export interface Written {
  /** A `comment` is for the agent. A `refusal` is a bad command, which earns one notice. */
  kind: 'comment' | 'refusal';
  ref: string;
  body: string;
  nodeId: string;
  url: string;
  createdAt: string;
  sentAt: number;
  acceptedAt?: number;
}

export type Verdict = ReturnType<typeof check>;

export const COMMENT_PATTERN = /<<comment \d+ [a-z ]*>>/g;

export function check(evidence: Evidence) {
  const { written, posted, submits, eventLog, errands } = evidence;
  const { lost, doubled, unallowed } = checkErrands(evidence);
  const problems = {
    lost,
    reordered: [] as string[],
    misrouted: [] as string[],
    repeated: [] as string[],
    doubled,
    unallowed,
    'event log faults': [] as string[],
  };
  const comments = new Map(written.filter(({ kind }) => kind === 'comment').map((each) => [each.body, each]));
  const { position, successes } = readLog(eventLog, problems['event log faults']);
  const readers = new Map<Written, string[]>();
  const arrivals = new Map<string, Written[]>([...new Set(written.map(({ ref }) => ref))].map((ref) => [ref, []]));
  const agents = new Map<string | undefined, string[]>();
  let redelivered = 0;

  for (const { ref, run, text } of submits) {
    const lives = agents.get(ref) ?? [];
    if (!lives.includes(run)) agents.set(ref, [...lives, run]);
    else if (lives.at(-1) !== run) problems.misrouted.push(`${ref} had two agents at once`);

    for (const part of text.split(/^(?=\[the-loop\] \w+:|--- )/m)) {
      for (const [body] of part.matchAll(COMMENT_PATTERN)) {
        const comment = comments.get(body);
        if (!comment || comment.ref !== ref) {
          problems.misrouted.push(`${body} reached ${ref}`);
          continue;
        }
        const name = nameOf(comment);
        const earlier = readers.get(comment) ?? [];
        readers.set(comment, [...earlier, run]);
        if (!part.includes(`written ${comment.createdAt}`)) problems.reordered.push(`${name} has no time of writing`);
        const isLabelled = part.includes('Redelivered:');
        if (isLabelled && agents.get(ref)?.length === 1)
          problems.repeated.push(`${name} was redelivered with no death`);
        if (earlier.length === 0) arrivals.get(comment.ref)?.push(comment);
        else if (earlier.includes(run)) problems.repeated.push(`${name} reached one agent twice`);
        else if (!isLabelled) problems.repeated.push(`${name} reached a successor with no label`);
        else redelivered++;
      }
    }
  }

  for (const comment of comments.values()) {
    const count = successes.get(comment.nodeId) ?? 0;
    if (!readers.has(comment)) problems.lost.push(`${nameOf(comment)} never arrived`);
    else if (count !== 1) problems['event log faults'].push(`${nameOf(comment)} is logged as delivered ${count} times`);
  }

  // Order is the order accepted. The log tells it, and so, without the product's word, do the webhooks' answers.
  for (const arrived of arrivals.values()) {
    let [lastPosition, lastSentAt] = [-1, 0];
    for (const comment of arrived) {
      const at = position.get(comment.nodeId) ?? lastPosition;
      if (at < lastPosition || (comment.acceptedAt ?? Infinity) < lastSentAt)
        problems.reordered.push(`${nameOf(comment)} was overtaken`);
      [lastPosition, lastSentAt] = [Math.max(at, lastPosition), Math.max(comment.sentAt, lastSentAt)];
    }
  }

  const seen = new Set<string>();
  for (const { ref, body } of posted) {
    if (seen.has(ref + body)) doubled.push(`${ref}: ${body.slice(0, 80)}`);
    seen.add(ref + body);
  }
  for (const refusal of written.filter(({ kind }) => kind === 'refusal')) {
    const answers = posted.filter(({ ref, body }) => ref === refusal.ref && body.includes(refusal.url));
    if (answers.length === 0) problems.lost.push(`no notice answers ${refusal.url}`);
    if (new Set(answers.map(({ body }) => body)).size > 1) doubled.push(`about ${refusal.url}`);
  }
  return { problems, comments: comments.size, notices: posted.length, errands: errands.length, redelivered };
}

function nameOf({ body, ref, nodeId }: Written): string {
  return `comment ${body.split(' ')[1]} (${nodeId}, ${ref})`;
}

/** A comment's first line is written with its acceptance, so those lines are in the order accepted. */
function readLog(files: string[], faults: string[]) {
  const position = new Map<string, number>();
  const successes = new Map<string, number>();
  const ids = new Set<string>();
  for (const [index, line] of files.flatMap((text) => text.split('\n').slice(0, -1)).entries()) {
    try {
      const { id, event, comment_id: comment } = JSON.parse(line);
      if (ids.has(id)) faults.push(`line ${index + 1} is a repeat`);
      ids.add(id);
      if (!position.has(comment)) position.set(comment, index);
      if (event === 'dispatch.succeeded') successes.set(comment, (successes.get(comment) ?? 0) + 1);
    } catch {
      faults.push(`line ${index + 1} is torn`);
    }
  }
  return { position, successes };
}
