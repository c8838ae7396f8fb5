// Git's wire format: each packet begins with its length in four hex digits, and `0000` ends a list.

const FLUSH = Buffer.from('0000');
const MOST_PACKET_BYTES = 65_000;
const UPDATE = /^([\da-f]{40}|[\da-f]{64}) ([\da-f]{40}|[\da-f]{64}) ([^\s\0]+)(?:\0(.*))?\n?$/;

export interface Update {
  ref: string;
  /** Absent for a ref that is to be made. */
  from?: string;
  /** Absent for one that is to be deleted. */
  to?: string;
}

export interface PushRequest {
  updates: Update[];
  capabilities: string[];
  packStart: number;
}

/** `reason` is one line. `details` are shown as the remote's words. */
export type Verdict = { outcome: 'accepted' } | { outcome: 'refused'; reason: string; details?: string };

function packet(...parts: (string | Buffer)[]): Buffer {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([Buffer.from((body.length + 4).toString(16).padStart(4, '0')), body]);
}

export function serviceHeader(service: string): Buffer {
  return Buffer.concat([packet(`# service=${service}\n`), FLUSH]);
}

/** Undefined unless `start` holds a whole list of updates. */
export function readPushRequest(start: Buffer): PushRequest | undefined {
  const request: PushRequest = { updates: [], capabilities: [], packStart: 0 };
  for (let at = 0; ; ) {
    const digits = start.toString('latin1', at, at + 4);
    if (digits === '0000') return { ...request, packStart: at + 4 };
    const end = at + Number.parseInt(digits, 16);
    if (!/^[\da-f]{4}$/.test(digits) || end <= at + 4 || end > start.length) return undefined;
    const line = start.toString('utf8', at + 4, end);
    at = end;
    if (line.startsWith('shallow ')) continue;
    const [, from, to, ref, capabilities] = UPDATE.exec(line) ?? [];
    if (!ref) return undefined;
    const named = (id: string | undefined): string | undefined => (/[^0]/.test(id ?? '') ? id : undefined);
    request.updates.push({ ref, from: named(from), to: named(to) });
    request.capabilities.push(...(capabilities?.split(' ') ?? []));
  }
}

export function pushReport({ capabilities }: PushRequest, verdicts: ReadonlyMap<string, Verdict>): Buffer {
  const lines = [...verdicts].map(([ref, verdict]) =>
    verdict.outcome === 'accepted' ? `ok ${ref}` : `ng ${ref} ${verdict.reason.replace(/\s+/g, ' ').slice(0, 1000)}`,
  );
  const report = Buffer.concat([...['unpack ok', ...lines].map((line) => packet(`${line}\n`)), FLUSH]);
  if (!capabilities.includes('side-band-64k')) return report;
  const details = [...verdicts.values()].flatMap((verdict) => ('details' in verdict && verdict.details) || []);
  return Buffer.concat([
    ...inBand(2, Buffer.from(details.map((text) => `${text}\n`).join(''))),
    ...inBand(1, report),
    FLUSH,
  ]);
}

function inBand(band: number, bytes: Buffer): Buffer[] {
  return Array.from({ length: Math.ceil(bytes.length / MOST_PACKET_BYTES) }, (_, index) =>
    packet(Buffer.of(band), bytes.subarray(index * MOST_PACKET_BYTES, (index + 1) * MOST_PACKET_BYTES)),
  );
}
