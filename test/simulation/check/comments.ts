import type { Judge } from './checker.ts';
import type { Wish } from './wish.ts';

/** Once, in order, to the right agent, or the author is told. */
export class Comments {
  /** By id, all that were written on this ticket. */
  #comments = new Map();
  #accepted = 0;
  /** By conversation, how late the last new message in it was accepted. */
  #reached = new Map();

  constructor(
    private readonly judge: Judge,
    private readonly wish: Wish,
    private readonly alive: Set<string>,
  ) {}

  written({ id, isAuthorized }): void {
    this.#comments.set(id, { id, isAuthorized, editedAt: [0], edits: [], hearings: [], told: 0 });
  }

  rewritten({ id, at }): void {
    this.#comments.get(id).editedAt.push(at);
  }

  comment({ id, version, command, hasWords, isAuthorized }): void {
    const { start, status, releases } = this.wish;
    const comment = this.#comments.get(id);
    if (start?.id === id) this.#oweOvertakers();
    Object.assign(comment, { rank: ++this.#accepted, acceptedVersion: version });
    if (!isAuthorized) this.judge.reach(command ? "an outsider's command" : "an outsider's comment");
    if (!isAuthorized || !hasWords) return;
    if (status === 'paused') comment.heldAt = releases;
    if (start) this.#owe(comment, version, id <= start.id);
    else comment.isRefused = true;
  }

  'comment-edit'({ id, version, at, isAuthorized }): void {
    const { start } = this.wish;
    const comment = this.#comments.get(id);
    comment.edits.push(version);
    if (isAuthorized && start) this.#owe(comment, version, id <= start.id || at < start.at || comment.isRefused);
  }

  heard({ run, conversation, via, parts }): void {
    for (const part of parts) {
      const [, id, version] = /words (\d+)\.(\d+)/.exec(part.text)?.map(Number) ?? [];
      if (id === undefined) continue;
      const comment = this.#comments.get(id);
      const hearing = { ...part, run, conversation, version };
      if (!comment) this.judge.fail('misrouted', `the agent got comment ${id}, which is another ticket's`);
      else if (comment.isAuthorized) this.#judgeHearing(comment, hearing, via);
      else this.#judgeOutsider(comment, hearing);
    }
  }

  notice({ content: { kind, comment, comments = [comment] } }): void {
    const refused = kind === 'command-refused' && this.#comments.get(Number(comment.id));
    if (refused?.isRefused) refused.told += 1;
    if (kind !== 'gave-up' && kind !== 'undelivered') return;
    for (const { id } of comments.filter(Boolean)) {
      const named = this.#comments.get(Number(id));
      this.judge.reach(`an author is told: ${kind}`);
      if (!named) this.judge.fail('misrouted', `a notice names comment ${id}, which is another ticket's`);
      else named.told += 1;
    }
  }

  over(): void {
    for (const { id, debt, hearings, told } of this.#comments.values()) {
      if (!debt || told > 0 || hearings.some(({ version }) => version >= debt.version)) continue;
      // A briefing is no message: it goes with its session.
      if (debt.mayBeInBriefing && (debt.start !== this.wish.start || this.#comments.get(debt.start.id).told)) continue;
      this.judge.fail('lost', `version ${debt.version} of comment ${id} reached no agent, and nobody was told`);
    }
  }

  #owe(comment, version: number, mayBeInBriefing: boolean): void {
    if (version > (comment.debt?.version ?? -1)) comment.debt = { version, mayBeInBriefing, start: this.wish.start };
  }

  /** They were written after the start, and came before it. */
  #oweOvertakers(): void {
    for (const comment of this.#comments.values()) {
      if (!comment.isRefused || comment.id < this.wish.start.id || comment.debt) continue;
      this.judge.reach('a comment overtakes its start');
      this.#owe(comment, comment.acceptedVersion, true);
    }
  }

  /** A start approves the ticket as it stood. */
  #judgeOutsider({ id, editedAt }, { kind, heading, version }): void {
    const isApproved = this.wish.starts.some((start) => id < start.id && editedAt[version] <= start.at);
    if (kind !== 'briefing' || !isApproved || !heading.includes('not an authorized user'))
      this.judge.fail('unauthorized', `an outsider's comment ${id} reached the agent`);
  }

  #judgeHearing(comment, hearing, via: string): void {
    const { id, edits, hearings, rank, heldAt } = comment;
    const { kind, conversation, version, isLabelled } = hearing;
    const here = hearings.filter((each) => each.conversation === conversation);
    // Each new conversation is told the thread so far.
    const rivals = hearings.filter((each) => here.includes(each) || (kind === 'message' && each.kind === kind));
    // An edit of a briefing that may have gone out is made there, and follows as a message too.
    const isEdit = hearing.heading.startsWith('Edited');
    const repeats = rivals.filter((each) => each.version === version && !(isEdit && each.kind === 'briefing'));
    hearings.push(hearing);
    if (repeats.length > 0) {
      if (!isLabelled) this.judge.fail('repeated', `comment ${id} came again with no label`);
      if (repeats.some(({ run }) => this.alive.has(run))) this.judge.fail('repeated', `one agent got ${id} twice`);
      this.judge.reach('a labelled redelivery');
      return;
    }
    this.judge.reach(`${version > 0 ? 'an edit' : 'a comment'} arrives by ${kind === 'briefing' ? kind : via}`);
    // A new conversation's briefing can be ahead of the edits that still wait, which then lead up to it.
    const isYetToCome = (each) =>
      isEdit && each.kind === 'briefing' && edits.indexOf(each.version) > edits.indexOf(version);
    if (!isLabelled && here.some((each) => each.version > version && !isYetToCome(each)))
      this.judge.fail('reordered', `comment ${id} came after its own edit`);
    if (kind === 'briefing' || version > 0) return;
    if (rank < this.#reached.get(conversation)) this.judge.fail('reordered', `comment ${id} came after a later one`);
    this.#reached.set(conversation, rank);
    if (comment.isRefused) this.judge.fail('disobeyed', `comment ${id} came as a message while no session was wanted`);
    if (heldAt === this.wish.releases) this.judge.fail('disobeyed', `comment ${id} came during a pause`);
    if (heldAt !== undefined) this.judge.reach('a comment arrives after a pause');
  }
}
