/** Opens a page of the site, or posts its form, as a signed-in user, for what its API cannot do. */
export type Browser = (by: string, path: string, fields?: Record<string, string | number>) => Promise<void>;

export function browserAt(url: string, password: string): Browser {
  return async (by, path, fields) => {
    const cookies = new Map<string, string>();
    async function visit(page: string, form?: Record<string, string | number>): Promise<void> {
      const response = await fetch(url + page, {
        method: form ? 'POST' : 'GET',
        redirect: 'manual',
        headers: { cookie: [...cookies].map((pair) => pair.join('=')).join('; ') },
        body: form && new URLSearchParams({ ...form, _csrf: cookies.get('_csrf') ?? '' }),
      });
      if (response.status >= 400) throw new Error(`Gitea answered ${page} with ${response.status}`);
      await response.arrayBuffer();
      for (const line of response.headers.getSetCookie()) {
        const [, name, value] = /^([^=]+)=([^;]*)/.exec(line) ?? [];
        cookies.set(name, value);
      }
    }
    await visit('/user/login');
    await visit('/user/login', { user_name: by, password });
    await visit('/');
    await visit(path, fields);
  };
}
