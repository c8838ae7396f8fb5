import type { Decision } from './decision.ts';
import { onAsked } from './requests/book.ts';

/** An agent can ask for any number of names. The event log has the rest. */
const MOST_TOLD = 10;

/** Where a cloud hands out the machine's credentials. Only the operator can open that. */
const LINK_LOCAL = /^(169\.254\.|0\.|\[(fe[89ab]|fd00:ec2:|::ffff:|::\]))/;

/** Asks about each host that the sandbox refused, or else tells of it, once for a session. */
export function tellRefusedHosts(decision: Decision, hosts: readonly string[]): void {
  const session = decision.openSession;
  const told = session?.refusedHosts ?? [];
  const news = [...new Set(hosts)].filter((host) => !told.includes(host)).slice(0, MOST_TOLD - told.length);
  if (!session || news.length === 0) return;
  session.refusedHosts = [...told, ...news];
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
