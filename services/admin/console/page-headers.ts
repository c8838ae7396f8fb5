/** Headers under which a page can load only what `allowed` names, and cannot be framed. */
export function pageHeaders(...allowed: string[]): Record<string, string> {
  const policy = [
    "default-src 'none'",
    "img-src 'self' data:",
    "base-uri 'self'",
    "form-action 'self'",
    "frame-ancestors 'none'",
  ];
  return {
    'content-security-policy': [...policy, ...allowed].join('; '),
    'x-content-type-options': 'nosniff',
    // With no-referrer, a form would send "Origin: null" and be refused as cross-site.
    'referrer-policy': 'same-origin',
    'cache-control': 'no-store',
  };
}
