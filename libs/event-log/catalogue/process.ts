import { eventType } from './event-type.ts';

export const processEvents = {
  'graph.started': eventType('info', 'A work item entered the process.', 'node'),
  'graph.skipped': eventType('warning', 'The harness config could not be used.', 'reason', 'error'),
  'graph.parked': eventType('info', 'The process waits for a person.', 'node', 'reason'),
  'graph.frozen': eventType('info', 'The phases were chosen.', 'node'),
  'graph.skips_declared': eventType('info', 'A person skipped nodes.', 'node', 'via', 'nodes', 'actor', 'reason'),
  'graph.skips_rejected': eventType('warning', 'A skip was refused.', 'node', 'via', 'token', 'why'),
  'graph.opt_ins_selected': eventType('info', 'A person added nodes.', 'node', 'via', 'nodes'),
  'graph.node_skipped': eventType('info', 'A skipped node was passed over.', 'node', 'via', 'by', 'reason'),
  'graph.advanced': eventType('info', 'The process moved to another node.', 'node', 'to', 'outcome'),
  'graph.blocked': eventType('info', 'The gate blocked a claim.', 'node', 'findings'),
  'graph.escalated': eventType('warning', 'A person was told that a node is stuck.', 'node', 'attempts', 'repeated'),
  'graph.round_recorded': eventType('info', 'A review round was recorded.', 'node', 'reviewer', 'outcome', 'findings'),
  'graph.gate_answered': eventType('info', 'A person answered a gate.', 'node', 'gate', 'outcome', 'actor'),
  'graph.forced': eventType('warning', 'A person forced a move.', 'node', 'from', 'to', 'actor', 'reason'),
  'graph.completed': eventType('info', 'The process is complete.', 'node'),
  'graph.cleaned': eventType('info', 'A cleanup ended the process.', 'node', 'from'),
  'graph.labelled': eventType('debug', 'The phase label was set.', 'label'),
  'graph.label_failed': eventType('warning', 'The phase label was not set.', 'label', 'error', 'will_retry'),
  'graph.mirror_failed': eventType('warning', 'The spec folder was not brought in step.', 'error'),
  'graph.link_failed': eventType('error', 'The process failed on an event. Delivery went on.', 'error'),
};
