import { z } from 'zod';
import type { Attachment } from '../../domain/work-item.ts';
import { fetchOutside } from '../../runtime/fetch.ts';
import { PlatformError, requestError } from '../errors.ts';
import type { AttachedTo } from '../tracker.ts';
import type { GitHubClient } from './client.ts';
import { github } from './platform.ts';

const renderedSchema = z.object({ body_html: z.string().catch('') });

/** The token goes to the site alone: fetch drops it at the redirect to GitHub's storage. */
export async function download(
  client: GitHubClient,
  apiUrl: string,
  { name, url }: Attachment,
  on: AttachedTo,
  signal: AbortSignal,
): Promise<Response> {
  const site = new URL(apiUrl).origin.replace('://api.', '://');
  if (!url.startsWith(`${site}/`)) throw new PlatformError({ kind: 'permanent', error: 'it is not on this GitHub' });
  const token = await client.token(on.place);
  let response = await fetchOutside(url, { signal, headers: token ? { authorization: `token ${token}` } : {} });
  // In a private repository only a classic token opens that address. An image is also rendered with a signed one.
  const signed = response.status === 404 ? await signedAddress(client, site, name, on) : undefined;
  if (signed) response = await fetchOutside(signed, { signal });
  if (!response.ok) throw requestError(github.title, response.status, 'our token cannot read it, or it is gone');
  return response;
}

async function signedAddress(
  client: GitHubClient,
  site: string,
  name: string,
  { place, comment }: AttachedTo,
): Promise<string | undefined> {
  const paths = {
    'issue-comment': `/issues/comments/${comment?.id}`,
    'review-comment': `/pulls/comments/${comment?.id}`,
    review: `/pulls/${place.number}/reviews/${comment?.id}`,
  };
  const headers = { accept: 'application/vnd.github.full+json' };
  const path = comment ? paths[comment.kind] : `/issues/${place.number}`;
  const { body_html: html } = await client.one(place, path, renderedSchema, { headers });
  const hosts = [site, 'https://private-user-images.githubusercontent.com'];
  return Array.from(html.matchAll(/ src="([^"]+)"/g), ([, source = '']) => source.replaceAll('&amp;', '&')).find(
    (source) => source.includes(name) && hosts.some((host) => source.startsWith(`${host}/`)),
  );
}
