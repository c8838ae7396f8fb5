import type { SettleRequest } from '../../../../libs/api/approvals.ts';
import type { Needs, SessionPage } from '../../../../libs/api/console.ts';
import type { DeliveryView, Explanation } from '../../../../libs/api/diagnosis.ts';
import type {
  ActionOutcome,
  ControlRequest,
  DeliveriesRequest,
  ReplyRequest,
  ResetRequest,
} from '../../../../libs/api/requests.ts';
import type { Screen, SessionView } from '../../../../libs/api/session-view.ts';
import type { Status } from '../../../../libs/api/status.ts';
import type { UsageOverview } from '../../../../libs/api/usage.ts';
import type { DiffPage, TranscriptPage } from '../../../../libs/domain/agent-work.ts';

// Only types come from the API's schemas: the service checks each answer against them, so the page need not.

interface Answers {
  '/needs': Needs;
  '/status': Status;
  '/sessions/page': SessionPage;
  '/sessions/one': SessionView;
  '/sessions/screen': Screen;
  '/sessions/transcript': TranscriptPage;
  '/sessions/diff': DiffPage;
  '/deliveries': DeliveryView[];
  '/explain': Explanation;
  '/usage/overview': UsageOverview;
}

interface Bodies {
  '/sessions/control': ControlRequest;
  '/sessions/reply': ReplyRequest;
  '/sessions/reset': ResetRequest;
  '/sessions/interrupt': { ref: string };
  '/requests/settle': SettleRequest;
  '/deliveries/release': DeliveriesRequest;
  '/deliveries/retry': DeliveriesRequest;
  '/deliveries/drop': DeliveriesRequest;
}

export type Query = Record<string, string | number | boolean | null | undefined>;

const READ_TIMEOUT_MS = 20_000;
const ACTION_TIMEOUT_MS = 120_000;

export class Failure extends Error {
  constructor(
    message: string,
    readonly status?: number,
  ) {
    super(message);
  }

  /** An action may have been carried out, or may yet be. */
  get isInDoubt(): boolean {
    return this.status === undefined || this.status >= 502;
  }
}

export function searchOf(query: Query): string {
  const given = Object.entries(query).flatMap(([name, value]) => ((value ?? '') === '' ? [] : [[name, String(value)]]));
  return given.length > 0 ? `?${new URLSearchParams(given)}` : '';
}

async function call<Answer>(path: string, timeoutMs: number, options: RequestInit = {}): Promise<Answer> {
  const response = await fetch(`/api/v1${path}`, { ...options, signal: AbortSignal.timeout(timeoutMs) }).catch(
    () => undefined,
  );
  // Signed out: the same address now gives the sign-in form.
  if (response?.status === 401) location.reload();
  const answer = await response?.json().catch(() => undefined);
  if (!response || response.status === 401 || (response.ok && answer === undefined))
    throw new Failure('the-loop does not answer');
  if (!response.ok) throw new Failure(answer?.detail ?? `the-loop answered ${response.status}`, response.status);
  return answer;
}

export function get<Path extends keyof Answers>(path: Path, query: Query = {}): Promise<Answers[Path]> {
  return call(path + searchOf(query), READ_TIMEOUT_MS);
}

/** Resolves with what the action says it did. One that failed still has status 200. */
export async function post<Path extends keyof Bodies>(path: Path, fields: Partial<Bodies[Path]>): Promise<string> {
  const { exitCode, messages } = await call<ActionOutcome>(path, ACTION_TIMEOUT_MS, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ ...fields, actor: 'status-page' }),
  });
  const said = messages.map(({ text }) => text).join('\n');
  if (exitCode !== 0) throw new Failure(said, 200);
  return said;
}
