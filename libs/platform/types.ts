import type { Config } from '../config/schema.ts';
import type { Ref } from '../domain/work-item.ts';

/** What is known of a platform without speaking to it. Every command loads this, so it imports no library. */
export interface Platform {
  /** Begins its refs, and its people in `routing.authorizedUsers`. */
  name: string;
  /** For messages. */
  title: string;
  /** Whether the config names anything of it. Ask `platformsInUse`, which knows the default. */
  isInUse(config: Config): boolean;
  /** The host that its refs leave out. A platform that has one server leaves out any. */
  usualHost?: string;
  /** The host of a ref that names none. */
  hostIn(config: Config | undefined): string;
  /** Splits an address that may be one of its own into the host and the path below the site. */
  splitUrl(url: string, config: Config | undefined): { host: string; path: string } | undefined;
  /** The address of a pull request on the same site as a ticket. */
  pullUrl(ticketUrl: string, pull: Ref): string;
  /** The pages of the repository that a ticket is in. */
  links(ticketUrl: string): CodeLinks;
  webhook(config: Config): WebhookSettings;
  /** The folders of a repository that say what its CI runs, with the repository's secrets. */
  ciFolders: readonly string[];
  /** It has a rate limit, which `/metrics` shows. */
  hasQuota?: true;
}

export interface CodeLinks {
  commit(sha: string): string;
  /** `path` is already encoded. */
  file(sha: string, path: string): string;
  comparison(from: string, to: string): string;
}

export interface WebhookSettings {
  /** Its row in `status`, and the `source` of its events. */
  name: string;
  enabled: boolean;
  path: string;
  secretEnv: string;
  /** The config section to name in an error. */
  section: string;
  /** The events to accept. Absent: all. */
  events?: readonly string[];
}
