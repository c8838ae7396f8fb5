import { appendFileSync } from 'node:fs';

const TYPES = ['webhook.received', 'routing.routed', 'dispatch.queued', 'dispatch.succeeded'];

/** An event log with lines of a delivery's size, over 1,000 work items. Only the first is about a spawn. */
export function writeLargeLog(path: string, lines: number) {
  const line = (index: number) => ({
    ts: new Date(Date.UTC(2026, 0) + index * 1000).toISOString(),
    source: 'gh-webhook',
    event: index === 0 ? 'session.spawned' : TYPES[index % TYPES.length],
    level: 'info',
    pid: 1000,
    work_item: `github:acme/shop#${(index % 1000) + 1}`,
    delivery_id: crypto.randomUUID(),
    comment_id: `IC_${5_000_000_000 + index}`,
    comment_url: `https://github.com/acme/shop/issues/${(index % 1000) + 1}#issuecomment-${5_000_000_000 + index}`,
    v: 1,
    id: crypto.randomUUID(),
  });
  for (let from = 0; from < lines; from += 10_000)
    appendFileSync(path, Array.from({ length: 10_000 }, (_, at) => `${JSON.stringify(line(from + at))}\n`).join(''));
}
