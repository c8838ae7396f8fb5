import { repeatKeys } from '../../../libs/store/seen.ts';
import { type Item, LABEL, type World } from './world.ts';

// Tickets, and ingest's two ways of hearing of them. A webhook may come late, twice or never.

export const [MAINTAINER, REVIEWER, OUTSIDER] = ['maintainer', 'reviewer', 'outsider'].map((login, index) => ({
  id: String(index + 1),
  login,
  isBot: false,
}));

export function platformTime(world: World): number {
  return world.now - (world.now % 1000);
}

export function linkTo(item: Item, id: number) {
  return { kind: 'issue-comment', id: String(id), nodeId: `IC_${id}`, url: `${item.place.url}#issuecomment-${id}` };
}

function happening(world: World, item: Item, source: string, actor, at: number) {
  const ticket = { body: 'Tax is added twice.', author: 'outsider', labels: [LABEL], open: item.isOpen };
  return { item: item.place, ticket, origin: { source, deliveryId: world.newId() }, actor, at };
}

/** The checker knows each version of each comment by these words. */
function bodyOf({ id, version, command, hasWords }): string {
  return [command && `the-loop ${command}`, hasWords && `words ${id}.${version}`].filter(Boolean).join('\n\n');
}

function commentNews(world: World, item: Item, comment, type: 'comment' | 'comment-edit', source: string) {
  const { id, author, createdAt, updatedAt, version, command, hasWords } = comment;
  const at = type === 'comment' ? createdAt : updatedAt;
  const event = {
    ...happening(world, item, source, author, at),
    ...{ type, author, comment: linkTo(item, id), body: bodyOf(comment), isEdited: version > 0 || undefined },
  };
  const isAuthorized = author !== OUTSIDER;
  return { event, fact: { is: type, id, version, command, hasWords, isAuthorized, at, isOpen: item.isOpen } };
}

function changeNews(world: World, item: Item, { isOpen, at }, source: string) {
  const event = { ...happening(world, item, source, MAINTAINER, at), type: 'state' };
  return { event: { ...event, change: isOpen ? 'reopened' : 'closed' }, fact: { is: 'change', isOpen, at } };
}

export function write(world: World, item: Item, author, command?: string, hasWords = !command): void {
  const at = platformTime(world);
  const comment = { id: world.serial(), author, command, hasWords, version: 0, createdAt: at, updatedAt: at };
  item.comments.push(comment);
  world.show(item, { is: 'written', id: comment.id, isAuthorized: author !== OUTSIDER });
  item.webhooks.push(commentNews(world, item, comment, 'comment', 'gh-webhook'));
}

/** Nothing orders an edit or a close within its second, so each has one to itself. */
function inOwnSecond(world: World, act: (at: number) => void): void {
  world.now += 1000;
  act(platformTime(world));
  world.now += 1000;
}

export function edit(world: World, item: Item, comment): void {
  inOwnSecond(world, (updatedAt) => {
    Object.assign(comment, { version: comment.version + 1, updatedAt });
    world.show(item, { is: 'rewritten', id: comment.id, version: comment.version, at: updatedAt });
    item.webhooks.push(commentNews(world, item, comment, 'comment-edit', 'gh-webhook'));
  });
}

export function closeOrReopen(world: World, item: Item): void {
  inOwnSecond(world, (at) => {
    item.isOpen = !item.isOpen;
    const change = { isOpen: item.isOpen, at };
    item.changes.push(change);
    item.webhooks.push(changeNews(world, item, change, 'gh-webhook'));
  });
}

/** A repeated comment is stopped here. A repeated close is not, since the dispatcher must bear that. */
export function accept(world: World, item: Item, { event, fact }): void {
  const [key] = repeatKeys(event);
  if (world.seen.has(key)) {
    world.reach('a duplicate comes by webhook or poll');
    return;
  }
  world.seen.add(key);
  world.show(item, fact);
  world.enqueue(item, event);
}

/** Brings whatever has changed since the last poll, as it stands now. */
export function poll(world: World, item: Item): boolean {
  const comments = item.comments.filter(({ version, polled }) => polled !== version);
  const news = [
    ...comments.flatMap((comment) => [
      commentNews(world, item, comment, 'comment', 'poll'),
      ...(comment.version > 0 ? [commentNews(world, item, comment, 'comment-edit', 'poll')] : []),
    ]),
    ...item.changes.splice(0).map((change) => changeNews(world, item, change, 'poll')),
  ];
  for (const comment of comments) comment.polled = comment.version;
  for (const each of news.sort((a, b) => a.event.at - b.event.at)) accept(world, item, each);
  return news.length > 0;
}

export function threadOf(item: Item) {
  return item.comments.map((comment) => {
    const { author, createdAt, updatedAt } = comment;
    return { ...linkTo(item, comment.id), author, body: bodyOf(comment), createdAt, updatedAt };
  });
}
