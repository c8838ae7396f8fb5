import { KEY_PREFIX } from '../../store/keys.ts';

export const githubKeys = {
  /** When the pause ends. It expires then. */
  pause: `${KEY_PREFIX}:github:pause`,
  /** How many limits that named no time came in a row. */
  strikes: `${KEY_PREFIX}:github:strikes`,
  /** Hash: the primary limit, as GitHub last reported it. */
  quota: `${KEY_PREFIX}:github:quota`,
  /** Sorted set: the comments and reactions of the last hour, scored by time. */
  created: `${KEY_PREFIX}:github:created`,
};
