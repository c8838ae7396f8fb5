const noGh = 'GitHub is always reached through its API, with a token';
const ghBinary = `it moved to integrations.github.cli.binary, but ${noGh}, so remove it`;

/** Keys of the Python tool that our schema lacks. */
export const pythonKeys = {
  ignored: {
    channels: 'Slack channels are not offered',
    collaborators: 'a list of collaborators is not used',
    selfDiagnosis: 'self-diagnosis is not offered',
    standingSessions: 'sessions without a ticket are not offered',
    'integrations.github.cli': noGh,
    'integrations.github.transport': noGh,
    'integrations.jira': 'Jira is not offered',
    'notifications.events.event-dropped-unauthorized': 'it is not offered, since anyone could flood the channel',
    'routing.dedupCacheSize': 'duplicates are tracked in Redis',
    'routing.graph.repoHooks': 'Python hooks from a repository are not run',
    'routing.harnessPlugins': 'no agent plugin is installed',
    'routing.registryDir': 'session records are kept in Redis',
    'routing.runner': 'agents always run in tmux',
    'routing.tmux.sessionPerPr': 'a linked pull request shares the session of its issue',
    'routing.webTerminal': 'the web terminal is not offered',
    'service.autoStart': 'only `the-loop start` starts the services',
    'service.cors': 'the admin API takes no cross-origin requests',
    'service.hostIngresses': '`the-loop start` runs every enabled service',
    'service.mcp': 'the MCP endpoint is not offered',
    'service.stream': 'the event stream is not offered',
    'webhooks.ghWebhook.pidfile': 'the receiver has no pid file of its own',
  },
  retired: {
    'integrations.slack': 'it moved to channels.slack, but Slack channels are not offered, so remove it',
    'polling.stateFile': 'the ledger is kept with the rest of the state (state.root), so remove it',
    'routing.announce.ghBinary': ghBinary,
    'routing.control.ghBinary': ghBinary,
    'routing.reactions.ghBinary': ghBinary,
    'webhooks.ghWebhook.routing': 'move its keys to the top-level routing section',
  },
};

/** The Python tool's default configs name these files, which belong to its own repository. */
export const pythonTemplatePaths = {
  promptTemplate: 'skills/the-loop/templates/webhook-event-prompt.md',
  spawnPromptTemplate: 'skills/the-loop/templates/webhook-autoexecute-prompt.md',
};
