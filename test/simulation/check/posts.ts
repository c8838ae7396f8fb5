import type { Judge } from './checker.ts';
import type { Wish } from './wish.ts';

const ANSWERED_COMMANDS = ['stop', 'cleanup', 'pause', 'resume'];

/** Whatever goes to the platform goes once, and nobody waits for an answer in vain. */
export class Posts {
  #counts = new Map<string, number>();
  /** By id, how many versions of a comment have been accepted. Each may have a notice of its own. */
  #versions = new Map<number, number>();
  #answers = new Set<string>();
  #awaited = new Set<string>();
  #isPrivate = false;

  constructor(
    private readonly judge: Judge,
    private readonly wish: Wish,
  ) {}

  comment({ id, command, hasWords, isAuthorized }): void {
    // The start and the words around it are two messages.
    this.#versions.set(id, (this.#versions.get(id) ?? 0) + (command === 'start' && hasWords ? 2 : 1));
    if (isAuthorized && ANSWERED_COMMANDS.includes(command)) this.#awaited.add(`command ${id}`);
  }

  'comment-edit'(fact): void {
    this.comment(fact);
  }

  reaction({ id }): void {
    this.#awaited.delete(`command ${id}`);
  }

  touched(): void {
    this.#isPrivate = true;
  }

  answered({ answer }): void {
    this.#answers.add(answer);
    if (!this.#isPrivate && this.wish.starts.length === 1) this.#awaited.add(answer);
  }

  notice({ content }): void {
    const { kind, topic, body = '', comment, comments = [comment] } = content;
    if (kind === 'attach') this.#once('how to attach', this.wish.starts.length);
    if (kind === 'conversation-lost') this.judge.reach('a conversation is lost and retold');
    if (kind === 'agent-answer') {
      if (!this.#answers.has(body)) this.judge.fail('misrouted', `${body} is not this agent's`);
      this.judge.reach('an answer is relayed');
      this.#awaited.delete(body);
      this.#once(body);
    }
    if (topic === 'request-settled') this.#once(body);
    const ids = [...comments.flatMap((each) => each?.id ?? []), ...(/(?<=issuecomment-)\d+/.exec(body) ?? [])];
    const about = kind === 'gave-up' || kind === 'undelivered' ? 'that it was not delivered' : (topic ?? kind);
    for (const id of ids) this.#once(`a notice on comment ${id} (${about})`, this.#versions.get(Number(id)));
    if (kind === 'command-refused') this.reaction(comment);
  }

  'pull-asked'({ call }): void {
    this.#awaited.add(call);
  }

  'pull-written'({ call }): void {
    this.judge.reach('a pull request is opened or updated');
    this.#once(call);
  }

  'pull-answered'({ call }): void {
    const [name] = /pull \d+/.exec(call);
    this.#awaited.delete(name);
    this.#once(`the answer to ${name}`);
  }

  over(): void {
    // A closed session's last words are not posted.
    const isFirstSession = this.wish.start !== undefined && this.wish.starts.length === 1;
    for (const what of this.#awaited)
      if (isFirstSession || !this.#answers.has(what)) this.judge.fail('lost', `nobody was told of ${what}`);
  }

  #once(what: string, most = 1): void {
    const count = (this.#counts.get(what) ?? 0) + 1;
    this.#counts.set(what, count);
    if (count > most) this.judge.fail('doubled', `${what} went out ${count} times`);
  }
}
