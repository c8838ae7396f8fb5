# A file for the Python tool, with every one of its sections.
version: "0.5.0"
state:
  root: .the-loop
webhooks:
  ghWebhook:
    enabled: false
    host: 127.0.0.1
    port: 8787
    path: /gh-webhook
    secretEnv: THE_LOOP_GH_WEBHOOK_SECRET
    pidfile: .the-loop/gh-webhook.pid
    events: []
polling:
  enabled: false
  intervalSeconds: 60
  maxRetries: 3
  sources:
    - provider: github
      repos: []
      label: ""
      monitor: { issues: true, pullRequests: true }
routing:
  enabled: false
  authorizedUsers: []
  registryDir: .the-loop/local
  defaultHarness: claude
  runner: tmux
  spawnOnUnmatched: never
  autoExecuteLabel: "the-loop: auto-execute"
  spawnWorkdir: .
  control:
    enabled: true
    requireStartCommand: true
    keywords:
      start: the-loop start
      stop: the-loop stop
      pause: the-loop pause
      resume: the-loop resume
      execute: the-loop execute
      contribute: the-loop contribute
      do: the-loop do
      cleanup: the-loop cleanup
  interaction: { mode: work-item }
  workspace:
    root: ""
    strategy: worktree
    cloneProtocol: https
    defaultHost: github.com
    keepCheckoutOnClose: false
    gitBinary: git
  tmux:
    keepSessionOnClose: true
    killHarnessOnClose: true
    harnessKillGraceSeconds: 5
    remainOnExit: true
    resumeOnRespawn: true
    resumeProbeSeconds: 2
    sessionPerPr: cross-repository
  webTerminal: { enabled: false, host: 127.0.0.1, port: 7681 }
  maxConcurrentDispatches: 4
  dedupCacheSize: 1024
  dispatchTimeoutSeconds: 1800
  promptTemplate: skills/the-loop/templates/webhook-event-prompt.md
  spawnPromptTemplate: skills/the-loop/templates/webhook-autoexecute-prompt.md
  harnessArgs: { claude: [], cursor: [] }
  harnessTrust: { enabled: true, scope: workspace-root, acceptBypassPermissions: auto }
  harnessPlugins: { enabled: true, marketplaceRepo: OWNER/REPO }
  reactions: { enabled: true, started: eyes, completed: hooray, error: confused }
  announce: { enabled: true }
  graph: { enabled: true, repoHooks: true, specDir: "" }
eventLog: { enabled: true, path: .the-loop/logs/events.jsonl }
integrations:
  github:
    transport: auto
    api: { tokenEnv: [GH_TOKEN, GITHUB_TOKEN], baseUrl: "https://api.github.com" }
    cli: { binary: gh }
  jira: { transport: api, cli: { binary: jira } }
service:
  enabled: true
  host: 127.0.0.1
  port: 4114
  exposed: false
  autoStart: true
  hostIngresses: true
  mcp: { enabled: true }
  stream: { enabled: true, maxSubscribers: 8, keepAliveSeconds: 15 }
  cors: { allowOrigins: [], allowCredentials: false }
collaborators: []
notifications:
  enabled: true
  events:
    work-item-spawned: []
    dispatch-failed: [engineer]
    session-died: [engineer]
    event-dropped-unauthorized: []
channels:
  slack: { enabled: false, channel: "" }
standingSessions: { enabled: false, sessions: [] }
selfDiagnosis: { enabled: false }
