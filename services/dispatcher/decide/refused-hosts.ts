import type { Decision } from './decision.ts';

/** An agent can ask for any number of names. The event log has the rest. */
const MOST_TOLD = 10;

/** Tells the ticket of each host that the sandbox refused, once for a session. */
export function tellRefusedHosts(decision: Decision, hosts: readonly string[]): void {
  const session = decision.openSession;
  const told = session?.refusedHosts ?? [];
  const news = [...new Set(hosts)].filter((host) => !told.includes(host)).slice(0, MOST_TOLD - told.length);
  if (!session || news.length === 0) return;
  session.refusedHosts = [...told, ...news];
  const names = news.map((host) => `\`${host}\``).join(', ');
  const which = news.length === 1 ? 'it' : 'them';
  const body = `The sandbox refused a connection to ${names}. If the work needs ${which}, the operator can add ${which} to \`routing.sandbox.allowHosts\`.`;
  decision.notify({ kind: 'report', topic: 'refused-hosts', body });
}
