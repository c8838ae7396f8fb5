# yaml-language-server: $schema=./cli-config.schema.json
# Copy this to ~/.the-loop/cli-config.yaml. Every key is optional; docs/configuration.md lists them all.
# Secrets stay in the environment: GH_TOKEN, and THE_LOOP_GH_WEBHOOK_SECRET for the webhook.
# For Gitea, see docs/gitea.md.

routing:
  # Whose comments are obeyed. With none, nobody is.
  authorizedUsers: []
  # An item needs this label, and then a `the-loop start` comment.
  autoExecuteLabel: "the-loop: auto-execute"
  defaultHarness: claude
  # harnessArgs:
  #   claude: [--permission-mode, plan]
  # workspace:
  #   setup:
  #     - npm ci
  # The hosts that builds need. An agent reaches no others.
  # sandbox:
  #   allowHosts: [packages.example.com]
# Turn on polling, the webhook or both. Polling needs no public address.
polling:
  enabled: false
  intervalSeconds: 60
  sources:
    - provider: github
      repos: [OWNER/REPO]

webhooks:
  ghWebhook:
    enabled: false
    host: 127.0.0.1
    port: 8787
    path: /gh-webhook
