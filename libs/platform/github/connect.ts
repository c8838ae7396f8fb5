import type { ServiceContext } from '../../runtime/service.ts';
import type { CodeHost } from '../code-host.ts';
import type { Tracker } from '../tracker.ts';
import { GitHubClient } from './client.ts';
import { githubCodeHost } from './code-host.ts';
import { githubTracker } from './tracker.ts';

export function connectGitHub(context: ServiceContext): { tracker: Tracker; codeHost: CodeHost } {
  const client = new GitHubClient(context);
  return { tracker: githubTracker(client, context), codeHost: githubCodeHost(client, context.config()) };
}
