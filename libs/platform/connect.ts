import type { ServiceContext } from '../runtime/service.ts';
import type { CodeHost } from './code-host.ts';
import { connectGitea } from './gitea/connect.ts';
import { connectGitHub } from './github/tracker.ts';
import type { Tracker } from './tracker.ts';

interface Connection {
  tracker: Tracker;
  /** A tracker such as Linear has none. */
  codeHost?: CodeHost;
}

/** By the names in `registry.ts`. They are apart so that a command which only reads a ref loads no client. */
const CONNECTORS: Record<string, (context: ServiceContext) => Connection> = {
  github: connectGitHub,
  gitea: connectGitea,
};

export interface Platforms {
  tracker(place: { provider: string }): Tracker;
  codeHost(code: { provider: string }): CodeHost;
}

/** The context of a service that speaks to the platforms. */
export interface Connected extends ServiceContext {
  platforms: Platforms;
}

export function connectPlatforms(context: ServiceContext): Platforms {
  const connections = new Map(Object.entries(CONNECTORS).map(([name, connect]) => [name, connect(context)]));
  function partOf<Part extends keyof Connection>(part: Part, provider: string): NonNullable<Connection[Part]> {
    const found = connections.get(provider)?.[part];
    if (!found) throw new Error(`${provider} has no ${part}`);
    return found;
  }
  return {
    tracker: ({ provider }) => partOf('tracker', provider),
    codeHost: ({ provider }) => partOf('codeHost', provider),
  };
}
