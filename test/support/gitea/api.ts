export const BOT = 'loop-bot';
export const MAINTAINER = 'maintainer';

export interface ActOptions {
  /** The user who acts: `maintainer` unless given. */
  by?: string;
}

/** Calls a path under `/api/v1` as the user `by`, or as the site's administrator. Rejects unless the answer is 2xx. */
export type Api = <T = void>(method: string, path: string, options?: { by?: string; body?: unknown }) => Promise<T>;

export function apiAt(url: string, authorization: string): Api {
  return async (method, path, { by, body } = {}) => {
    const isForm = body instanceof FormData;
    const response = await fetch(`${url}/api/v1${path}`, {
      method,
      headers: { authorization, ...(!isForm && { 'content-type': 'application/json' }), ...(by && { sudo: by }) },
      body: isForm ? body : JSON.stringify(body),
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`Gitea answered ${method} ${path} with ${response.status}: ${text}`);
    return text ? JSON.parse(text) : undefined;
  };
}
