import type { Decision } from './decision.ts';
import { onAsked } from './requests/book.ts';
import { tellAgent } from './send.ts';

/** An agent can ask for any number of names. Those that a person has allowed do not count. */
const MOST_TOLD = 10;

/** Where a cloud hands out the machine's credentials. Only the operator can open that. */
const LINK_LOCAL = /^(169\.254\.|0\.|\[(fe[89ab]|fd00:ec2:|::ffff:|::\]))/;

/** Asks about each host that the sandbox refused, or else tells of it, once for a session. */
export function tellRefusedHosts(decision: Decision, hosts: readonly string[]): void {
  const session = decision.openSession;
  const told = session?.refusedHosts ?? [];
  const unknown = [...new Set(hosts)].filter((host) => !told.includes(host));
  const room = MOST_TOLD + (session?.approvals?.hosts.length ?? 0) - told.length;
  if (!session || unknown.length === 0) return;
  const news = unknown.slice(0, Math.max(room, 0));
  session.refusedHosts = [...told, ...news];
  if (unknown.length > news.length && !session.toldHostsFull) {
    session.toldHostsFull = true;
    const body = `The sandbox has refused more than ${MOST_TOLD} hosts. Further ones are only logged, as \`sandbox.host_refused\`, and nobody is asked about them.`;
    decision.notify({ kind: 'report', topic: 'refused-hosts', body });
    if (decision.settings.approvals.enabled) tellAgent(decision, body, 'Note');
  }
  // One that was allowed and is still refused leads to the machine itself.
  const wasAllowed = (host: string): boolean =>
    Boolean(session.approvals?.hosts.some((each) => host.startsWith(`${each}:`)));
  const closed = news.filter(
    (host) => !decision.settings.approvals.enabled || LINK_LOCAL.test(host) || wasAllowed(host),
  );
  for (const host of news.filter((each) => !closed.includes(each)))
    onAsked(decision, session, { digest: host, asked: { kind: 'host', host } });
  if (closed.length === 0) return;
  const names = closed.map((host) => `\`${host}\``).join(', ');
  const which = closed.length === 1 ? 'it' : 'them';
  const body = `The sandbox refused a connection to ${names}. If the work needs ${which}, the operator can add ${which} to \`routing.sandbox.allowHosts\`.`;
  decision.notify({ kind: 'report', topic: 'refused-hosts', body });
}
