// biome-ignore lint/suspicious/noExplicitAny: the schemas of format 1 are gone, and today's must not be used
type Stored = Record<string, any>;

/** Format 1 kept a session's state as flat flags. Format 2 names its phase, and keeps only what is true in it. */
export function migrateSession(stored: Stored): object {
  const { generation, runner, harness, slug, tmuxName, cwd, checkout, activity, batch, restingSince } = stored;
  const { conversationId: id, resumeFailed, turnError, toldTurnError, meter } = stored;
  const lasting = {
    ...{ generation, runner, harness },
    home: { slug, tmuxName, cwd, checkout },
    conversation: { id, resumeFailed, turnError, toldTurnError, meter },
  };
  if (activity === 'closed') return { ...lasting, phase: 'closed', closedFor: stored.closedFor ?? 0 };

  const { seq, redeliverThrough, failure, hold, toldQueued } = stored;
  const open = { ...lasting, delivery: { seq, redeliverThrough, failure, hold, toldQueued } };
  if (!stored.agent) {
    return { ...open, phase: activity === 'starting' ? 'pending' : activity === 'hibernated' ? activity : 'dead' };
  }
  const { phase, ...run } = stored.agent;
  const withAgent = { ...open, phase, agent: { ...run, tmuxName, degraded: stored.degraded } };
  if (phase === 'hibernating') return { ...withAgent, restingSince };
  if (phase !== 'running') return { ...withAgent, batch };
  return { ...withAgent, batch, doing: doingOf(stored), deliveredAt: stored.deliveredAt };
}

function doingOf({ activity: name, activitySince: since, isStalled, restingSince, limit }: Stored): object {
  if (name === 'working') return { name, since, isStalled };
  if (name === 'idle') return { name, since, restingSince };
  return name === 'usage-limited' ? { name, since, probes: limit?.probes ?? 0 } : { name, since };
}
