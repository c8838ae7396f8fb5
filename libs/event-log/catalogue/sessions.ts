import { eventType } from './event-type.ts';

const agent = ['harness', 'harness_session_id', 'tmux_target'] as const;

export const sessionEvents = {
  'dispatch.succeeded': eventType('info', 'The agent has the message.', 'harness', 'via', 'latency_ms', 'redelivered'),
  'dispatch.failed': eventType('error', 'An attempt to deliver failed.', 'harness', 'error', 'attempt', 'will_retry'),
  'dispatch.held': eventType('info', 'Messages wait, and spend no attempt.', 'reason'),
  'session.spawned': eventType('info', 'An agent started and stayed up.', ...agent, 'runner'),
  'session.respawned': eventType('info', 'An agent was started again.', ...agent, 'runner', 'resumed'),
  'session.spawn_failed': eventType('error', 'An agent could not be started.', 'harness', 'error', 'will_retry'),
  'session.respawn_averted': eventType('info', 'The session was alive after all, and is used.', ...agent),
  'session.resume_failed': eventType('warning', 'The conversation could not be resumed.', ...agent, 'error'),
  'session.died': eventType('warning', 'The agent is gone; the next message respawns it.', ...agent, 'reason'),
  'session.conversation_changed': eventType('info', 'The agent moved to a new conversation.', ...agent),
  'session.hibernated': eventType('info', 'An idle agent was ended; the next message resumes it.', ...agent),
  'session.stalled': eventType('warning', 'A working agent shows no sign of life.', ...agent),
  'session.turn_failed': eventType('warning', 'A turn stopped at an error from the model.', ...agent, 'error'),
  'session.moved': eventType('info', 'A session went to another runner.', 'from', 'to'),
  'session.expired': eventType('info', "A closed session's pane and checkout are past their retention."),
  'budget.exceeded': eventType('warning', 'A limit was reached, and the item paused.', 'scope', 'measure', 'limit'),
  'budget.extended': eventType('info', 'A resume granted another allowance.'),
  'session.closed': eventType('info', 'A session was closed on its host.', ...agent, 'reason', 'error'),
  'session.harness_terminated': eventType('info', "The agent's process was ended.", ...agent, 'ok'),
  'session.retained': eventType('info', 'The tmux session was kept for reading.', 'tmux_target'),
  'sandbox.host_refused': eventType('warning', 'A sandbox asked for a host that is not allowed.', 'host'),
  'workspace.prepared': eventType('info', 'A checkout was made.', 'strategy', 'checkout', 'branch'),
  'workspace.cleaned': eventType('info', 'A checkout was removed.', 'strategy', 'checkout', 'error'),
  'workspace.kept': eventType('warning', 'A checkout was kept, since it holds unsaved work.', 'checkout', 'unsaved'),
  'workspace.trusted': eventType(
    'info',
    "Directories were trusted in the agent's config.",
    'harness',
    'cwd',
    'applied',
  ),
  'workspace.trust_failed': eventType(
    'warning',
    'Trust could not be written; the spawn goes on.',
    'harness',
    'cwd',
    'error',
  ),
};

export const operationEvents = {
  'service.started': eventType('info', 'A service started.', 'service', 'version'),
  'service.stopped': eventType('info', 'A service stopped in good order.', 'service'),
  'github.rate_limited': eventType('warning', 'All requests to GitHub are paused.', 'until', 'error'),
  'config.reloaded': eventType('info', 'An edit of the config file took effect.', 'detail', 'keys', 'needs_restart'),
  'config.reload_failed': eventType('error', 'An edit was refused, and the last good config stays in use.', 'error'),
  'token.rotated': eventType('info', 'The admin token was replaced, and every browser signed out.'),
  'runner.drained': eventType('info', 'An operator kept new sessions off a runner.', 'runner', 'actor'),
  'runner.undrained': eventType('info', 'An operator let a runner take new sessions again.', 'runner', 'actor'),
  'session.reset': eventType(
    'info',
    'An operator reset the work item.',
    'actor',
    'found',
    'removed',
    'was_live',
    'error',
  ),
};
