import { configSchema } from '../../libs/config/schema.ts';
import { inboxEventSchema } from '../../libs/domain/inbox/inbox-event.ts';
import { recordSchema } from '../../libs/domain/record.ts';
import { decide } from '../../services/dispatcher/decide/decide.ts';

export const LABEL = 'the-loop: auto-execute';
export const MAINTAINER = { id: '1', login: 'maintainer', isBot: false };
export const OUTSIDER = { id: '2', login: 'outsider', isBot: false };
export const BOT = { id: '3', login: 'reviewer[bot]', isBot: true };

const CODE = { provider: 'github', host: 'github.com', repoId: '7', owner: 'acme', repo: 'shop' };
const ITEM = { ...CODE, code: CODE, number: 15, kind: 'issue' };
const URL = 'https://github.com/acme/shop/issues/15';

/** Events are placed by `second`. A comment's id follows its time unless given. */
function happening(second, { by = MAINTAINER, labels = [LABEL], open = true, title = 'Totals are wrong' }) {
  return {
    item: { ...ITEM, title, url: URL },
    ticket: { body: 'Tax is added twice.', author: 'outsider', labels, open },
    origin: { source: 'gh-webhook', deliveryId: `delivery-${second}` },
    actor: by ?? undefined,
    at: second * 1000,
  };
}

export function comment(second, body, { id = second, ...options } = {}) {
  const link = { kind: 'issue-comment', id: String(id), nodeId: `IC_${id}`, url: `${URL}#issuecomment-${id}` };
  return { ...happening(second, options), type: 'comment', comment: link, body };
}

export function label(second, present, { name = LABEL, ...options } = {}) {
  return { ...happening(second, { labels: present ? [name] : [], ...options }), type: 'label', label: name, present };
}

export function state(second, change, options = {}) {
  return { ...happening(second, { open: change.endsWith('opened'), ...options }), type: 'state', change };
}

export function operator(second, action) {
  return { type: 'operator', requestId: `request-${second}`, actor: 'root', at: second * 1000, action };
}

export const outcome = (generation, outcome) => ({ type: 'outcome', generation, outcome });

/** A comment event as GitHub lists it in the thread. */
export function listed({ comment: { id, nodeId }, actor, body, at }, editedSecond = at / 1000) {
  return { id, nodeId, author: actor, body, createdAt: at, updatedAt: editedSecond * 1000 };
}

export function circumstances(routing = {}) {
  const config = configSchema.parse({
    routing: { authorizedUsers: ['maintainer'], progress: { enabled: false }, ...routing },
  });
  return { config, now: 1_000_000, acceptedAt: 1_000_000, seed: 'seed', runner: 'local' };
}

/** One work item under a `routing` config. Events and records pass their schemas, as they do through Redis. */
export function scene(routing = {}) {
  const given = circumstances(routing);
  const effects = [];
  const all = (type, field = type) => effects.filter((each) => each.type === type).map((each) => each[field]);
  const self = {
    record: undefined,
    given,
    all,
    play(...events) {
      for (const event of events) {
        const decided = decide(self.record, inboxEventSchema.parse(event), given);
        self.record = decided.record && recordSchema.parse(JSON.parse(JSON.stringify(decided.record)));
        effects.push(...decided.effects);
        given.missed = all('missed').at(-1);
        for (const { type, nodeId, version } of decided.effects)
          if (type === 'version')
            given.told = { ...given.told, versions: { ...given.told?.versions, [nodeId]: version } };
      }
      return self;
    },
    /** Answers the latest thread look-up, and returns the briefing. */
    brief(comments, error) {
      self.play({ type: 'thread', start: all('lookup').at(-1).start, comments, error });
      return all('briefing').at(-1);
    },
    status: () => self.record?.session?.status ?? 'none',
    texts: () => all('message').flatMap(({ kind, text }) => (kind === 'comment' ? [text] : [])),
    refusals: () => all('notice').map(({ content }) => content.reason),
    lastReason: () => all('audit', 'event').at(-1).fields.reason,
  };
  return self;
}

export const started = (routing = {}) => scene(routing).play(comment(10, 'the-loop start'));
