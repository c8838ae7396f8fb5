const TOKEN_HELPER = `!f() { test "$1" != get || printf 'username=x-access-token\\npassword=%s\\n' "$THE_LOOP_REMOTE_TOKEN"; }; f`;

/** The origin of `url`, if that is `host` over http(s). */
export function originAt(host: string, url: string): string | undefined {
  if (!/^https?:\/\//.test(url) || !URL.canParse(url)) return undefined;
  const { origin, protocol } = new URL(url);
  const allowed = `${protocol}//${host}`;
  return URL.canParse(allowed) && new URL(allowed).origin === origin ? origin : undefined;
}

/** Has git offer a token to one origin. The token is in no argument and no file. */
export function tokenLogin(origin: string, token: string): { settings: string[]; env: Record<string, string> } {
  // The operator's helpers are switched off beside ours, or git would hand them the token to store.
  const settings = ['credential.helper=', `credential.${origin}.helper=${TOKEN_HELPER}`];
  return { settings, env: { THE_LOOP_REMOTE_TOKEN: token } };
}

/** Has git check one host's certificate against a CA of its own. */
export function trusting({ tokenHost, caFile }: { tokenHost: string; caFile?: string }): string[] {
  return caFile ? [`http.https://${tokenHost}/.sslCAInfo=${caFile}`] : [];
}
