const TIMEOUT_MS = 120_000;

async function call(path, options) {
  const response = await fetch(`/api/v1${path}`, { ...options, signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => {
    throw new Error('the-loop does not answer');
  });
  // Signed out: the same address now gives the sign-in form.
  if (response.status === 401) location.reload();
  const answer = await response.json().catch(() => undefined);
  if (response.ok && answer !== undefined) return answer;
  throw new Error(answer?.detail ?? `the-loop answered ${response.status}`);
}

export const get = (path, query = {}) => call(`${path}?${new URLSearchParams(query)}`);

/** Resolves with what the action says it did. One that failed still has status 200. */
export async function post(path, fields) {
  const headers = { 'content-type': 'application/json' };
  const body = JSON.stringify({ ...fields, actor: 'status-page' });
  const { exitCode, messages } = await call(path, { method: 'POST', headers, body });
  const said = messages.map(({ text }) => text).join('\n');
  if (exitCode !== 0) throw new Error(said);
  return said;
}
