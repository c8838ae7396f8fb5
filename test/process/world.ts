import { evaluateGate } from '../../libs/process/gate/evaluate.ts';
import { excusedNodes } from '../../libs/process/state.ts';
import { comment, MAINTAINER, started } from '../dispatcher/scene.ts';
import { folderOf, pushedOf, SPEC } from './spec.ts';

export const SECOND = { id: '4', login: 'second', isBot: false };
export const news = (fields) => ({ type: 'process', news: fields });

/**
 * The dispatcher, with a pull request, and with ingest and the runner played by hand. Each of the three has a queue, so
 * a test chooses what overtakes what.
 */
export function world(config = '', routing = {}) {
  const item = started({ authorizedUsers: ['maintainer', 'second'], ...routing });
  const issue = item.record.item;
  const pull = { ...issue, kind: 'pull', number: 16, url: 'https://github.com/acme/shop/pull/16' };
  const commits = [{ spec: { ...SPEC }, code: {} }];
  const remarks = new Map();
  const queues = { inbox: [], ingest: [], runner: [] };
  const taken = { ingest: item.all('lookup').length, runner: 0 };
  const walked = () => item.record.process;
  const sha = () => String(commits.length - 1);
  const contentAt = (commit, head = {}) =>
    pushedOf(commits[commit].spec, commits[commit].code, walked().policy, { commit, ...head });
  function pushed() {
    const [known] = walked().pulls ?? [];
    return contentAt(sha(), known && { pull, checks: known.sha === sha() ? known.checks : undefined });
  }
  const tick = () => {
    item.given.now += 1000;
    return item.given.now / 1000;
  };
  const onPull = (event) => ({ ...event, item: pull, delivers: issue });

  const self = {
    ...{ item, commits, remarks },
    failed: [] as string[],
    agentLogin: undefined as string | undefined,
    where: () => `${walked().state.node} ${walked().state.parked?.reason ?? ''}`.trim(),
    posted: () => item.all('notice').flatMap(({ content }) => content.body ?? []),
    statuses: () => item.all('commit-status', 'change'),
    send(event) {
      queues.inbox.push(event);
      return self;
    },
    /** The code host says that something has happened to the pull request. */
    announce: () =>
      self.send(onPull({ ...comment(tick(), ''), type: 'checks', sha: sha(), failures: [], merge: 'clean' })),
    push({ spec = {}, code = {} }) {
      const last = commits.at(-1);
      commits.push({ spec: { ...last.spec, ...spec }, code: { ...last.code, ...code } });
      return self;
    },
    /** With a `reviewState`, a review of `commit`. */
    say(body, { by = MAINTAINER, reviewState = undefined, commit = sha(), ...more } = {}) {
      const event = { ...comment(tick(), body, { by }), ...more };
      remarks.set(event.comment.nodeId, { body, reviewState });
      self.send(
        reviewState ? onPull({ ...event, reviewState, commit, comment: { ...event.comment, kind: 'review' } }) : event,
      );
      return event;
    },
    claim() {
      queues.runner.push({ kind: 'gate', node: walked().state.node });
      return self;
    },
    /** Has one of them take its next entry, and says whether it had one. */
    turn(name: keyof typeof queues) {
      const next = queues[name].shift();
      if (!next) return false;
      if (name === 'inbox') {
        item.play(next);
        const [lookups, tasks] = [item.all('lookup'), item.all('task')];
        queues.ingest.push(
          ...lookups.slice(taken.ingest).flatMap(({ question }) => (question && !question.notBefore ? question : [])),
        );
        queues.runner.push(...tasks.slice(taken.runner).filter(({ kind }) => kind !== 'mirror'));
        Object.assign(taken, { ingest: lookups.length, runner: tasks.length });
      } else if (next.kind === 'checklist') {
        self.send(news({ ...next, checklist: { body: '' } }));
      } else if (next.kind === 'pull-files') {
        const pulls = next.pulls.map(() => ({
          item: pull,
          sha: sha(),
          checks: { failed: self.failed, isPending: false },
        }));
        const gone = next.sources.flatMap(({ nodeId }) => (remarks.has(nodeId) ? [] : nodeId));
        self.send(news({ ...next, pulls, gone, words: Object.fromEntries(remarks) }));
      } else if (next.kind === 'changed-files') {
        const reviewed = next.approval?.commit && contentAt(next.approval.commit).heads[0].digests;
        self.send(news({ ...next, pushed: pushed(), reviewed, agentLogin: self.agentLogin }));
      } else {
        const gate = evaluateGate(folderOf(commits.at(-1).spec), excusedNodes(walked().state));
        const report = { ...gate, pushed: pushed(), pushedFindings: gate.findings };
        self.send(news({ kind: 'request', requestId: 'r', request: { verb: 'claim', node: next.node, report } }));
      }
      return true;
    },
    settle() {
      while (self.turn('inbox') || self.turn('ingest') || self.turn('runner'));
      return self.where();
    },
    /** Claims until something stops the agent. */
    work() {
      for (let before = ''; before !== self.settle(); self.claim()) before = self.where();
      return self.where();
    },
    choose(...skipped: string[]) {
      self.say(['the-loop execute', ...skipped.map((id) => `- [ ] ${id}`)].join('\n'));
      self.settle();
      return self.announce();
    },
  };
  item.play(news({ kind: 'harness-config', generation: 1, text: config }));
  walked().state.id = 'issue-1';
  return self;
}
