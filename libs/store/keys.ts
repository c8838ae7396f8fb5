/** Every Redis key of ours starts with this, BullMQ's included. */
export const KEY_PREFIX = 'the-loop';

const key = (name: string): string => `${KEY_PREFIX}:${name}`;

export const keys = {
  format: key('format'),
  /** Hash: work item id → record. */
  records: key('records'),
  /** Hash: lower-case ref → work item id. Old names stay after a rename. */
  refs: key('refs'),
  /** Hash: work item id → session state. */
  sessions: key('sessions'),
  /** Hash: work item id → briefing. */
  briefings: key('briefings'),
  /** Hash: work item id → its latest session's status comment. */
  statusComments: key('status-comments'),
  /** Hash: tmux name → id of the work item that owns it. */
  tmuxNames: key('tmux-names'),
  /** Hash: pull request's id → id of the work item that its events go to. */
  links: key('links'),
  /** Hash: `<host>/<login>` → the id of the account that first used it, and `<host>` → the id of the one that we post as. */
  accounts: key('accounts'),
  /** Hash: `repositoryKey` → the last of its names that had an entry under `repositories`. */
  entryNames: key('entry-names'),
  /** Hash: `rosterKey` → who was in that group when it was last read. */
  rosters: key('rosters'),
  /** Hash: work item id → the comments that wait for a mention. */
  missed: key('missed'),
  /** Hash: platform → how many milliseconds its clock is ahead of ours. */
  clocks: key('clocks'),
  /** Hash: name in lower case → a repository whose webhook has brought a label or a start. */
  hooked: key('hooked'),
  /** Hash: SHA-256 of a session's token → work item id. */
  tokens: key('tokens'),
  /** Sorted set: dedupe key, scored by when it was accepted. */
  seen: key('seen'),
  /** Hash: a repository's name in lower case → how far it has been polled. */
  polls: key('polls'),
  /** Hash: platform → when its poller's last cycles ended, and what was wrong. */
  pollStatus: key('poll-status'),
  /** Hash: platform → how fast it may be polled, and when its active repositories were last looked at. */
  pollSchedules: key('poll-schedules'),
  /** Hash that expires: who is polling a platform now. */
  pollLease: (platform: string): string => key(`${platform}:poll-lease`),
  /** When this Redis was first used. */
  beginning: key('beginning'),
  /** The time up to which dedupe keys have expired. */
  forgottenThrough: key('forgotten-through'),
  /** Hash: repository → when its first event was accepted, or 0 once a record of it has expired. */
  heardSince: key('heard-since'),
  /** Hash: work item id → its claim on room for an agent. */
  slots: key('slots'),
  /** Hash of values that change with each round of slot grants and each placement. */
  admission: key('admission'),
  /** Hash: runner → its open sessions. */
  runnerLoad: key('runner-load'),
  /** Hash: runner → the id of the state root that last ran under that name. */
  runnerHomes: key('runner-homes'),
  /** Set: runners that take no new sessions. */
  draining: key('draining'),
  /** Hash: `<work item id> <measure>` → amount. */
  usage: (day: string): string => key(`usage:${day}`),
  /** Hash: service instance → heartbeat. */
  heartbeats: key('heartbeats'),
  /** Hash: queued entry id → how its tries have gone. */
  tries: key('tries'),
  /** Hash: queued entry id → an entry that could not be read or decided, kept for an operator. */
  setAside: key('set-aside'),
  /** Hash: counter → what the event log has added up to. */
  totals: key('totals'),
  /** Sorted set: where a process differs from its config file, scored by when that lapses. */
  configWarnings: key('config-warnings'),
  /** Sorted set: a permission that a platform has refused, in words, scored by when that lapses. */
  lackingPermissions: key('lacking-permissions'),
  /** When a platform's rate limit ends. It expires then. */
  pause: (platform: string): string => key(`${platform}:pause`),
  /** How many of its limits that named no time came in a row. */
  strikes: (platform: string): string => key(`${platform}:strikes`),
  /** Hash: its hourly quota, as it last reported it. */
  quota: (platform: string): string => key(`${platform}:quota`),
  /** Sorted set: the comments and reactions of the last hour, scored by time. */
  created: (platform: string): string => key(`${platform}:created`),
  /** The parts of the `Listing`. All of them together may be deleted, and are then built again. */
  listing: (part: string): string => key(`listing:${part}`),
  /** Set: the work items of which something stored was found unreadable. */
  damaged: key('damaged'),
  /** Set: the ids in a table whose values belong in that index. */
  index: (table: string, name: string): string => `${table}:${name}`,
  /** List: the latest delivered messages, from which a lost conversation is retold. */
  history: (itemId: string): string => key(`history:${itemId}`),
  /** Hash that expires: a request that may be sent twice has been queued. */
  asked: (requestId: string): string => key(`asked:${requestId}`),
  /** List: the states of an open session's latest comments, with which an edit is compared. */
  versions: (itemId: string): string => key(`versions:${itemId}`),
  /** Keys that expire: a restore's data, until it takes the place of what is there. */
  staged: (restoreId: string): string => key(`staged:${restoreId}`),
  reply: (requestId: string): string => key(`reply:${requestId}`),
  laneList: (lane: string, id: string): string => key(`lane:${lane}:${id}`),
  lanePending: (queue: string): string => key(`pending:${queue}`),
};

/** The version of all that Redis holds. `migrations/` has the step from each earlier one. */
export const FORMAT_VERSION = 2;

export class OtherFormatError extends Error {
  constructor(stored: number | string) {
    const advice = Number(stored) < FORMAT_VERSION ? 'Start the-loop again, which upgrades it' : 'Upgrade the-loop';
    super(
      `Redis holds the-loop data of format ${stored}, but this release reads format ${FORMAT_VERSION}. ` +
        `${advice}; the data was not changed.`,
    );
  }
}
