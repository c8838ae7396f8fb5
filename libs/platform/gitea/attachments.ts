import { z } from 'zod';
import type { Attachment } from '../../domain/work-item.ts';
import { fetchOutside } from '../../runtime/fetch.ts';
import { PlatformError, requestError } from '../errors.ts';
import type { GiteaApi } from './api.ts';
import { gitea } from './platform.ts';

const UUID = String.raw`[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}`;
/** As the editor writes one when a file is dropped on it: in Markdown, or for an image as HTML. */
const LINK = new RegExp(String.raw`(?:\[([^\][]{0,255})\]\(|src=")([^\s"()]{0,300}?)attachments/(${UUID})`, 'g');

export const assetsSchema = z
  .array(z.object({ name: z.string(), uuid: z.string().regex(new RegExp(`^${UUID}$`)) }))
  .nullish();

/** What was uploaded with a text, and what it links to on its own site. `html_url` is its ticket's address. */
export function attachmentsOf(said: {
  html_url: string;
  body: string;
  assets?: z.infer<typeof assetsSchema>;
}): Attachment[] | undefined {
  if (!said.assets?.length && !said.body.includes('attachments/')) return undefined;
  const site = said.html_url.replace(/(\/[^/]+){2}\/(issues|pulls)\/\d+(\/files)?(#.*)?$/, '');
  const linked = [...said.body.matchAll(LINK)].flatMap(([, name, start = '', uuid = '']) =>
    !/^(\w+:|\/\/)/.test(start) || start.startsWith(`${site}/`) ? { name: name || uuid, uuid } : [],
  );
  const names = new Map([...linked, ...(said.assets ?? [])].map(({ uuid, name }) => [uuid, name]));
  return names.size > 0 ? [...names].map(([uuid, name]) => ({ name, url: `${site}/attachments/${uuid}` })) : undefined;
}

/** The token goes to the site alone: fetch drops it at a redirect to the site's storage. */
export async function download(
  { site, caFile, token }: GiteaApi,
  { url }: Attachment,
  signal: AbortSignal,
): Promise<Response> {
  if (!url.startsWith(site) || !new RegExp(`^/attachments/${UUID}$`).test(url.slice(site.length)))
    throw new PlatformError({ kind: 'permanent', error: 'it is not on the site of integrations.gitea.baseUrl' });
  const headers = token() ? { authorization: `token ${token()}` } : undefined;
  const response = await fetchOutside(url, { signal, caFile, headers });
  if (!response.ok) throw requestError(gitea.title, response.status, 'our token cannot read it, or it is gone');
  return response;
}
