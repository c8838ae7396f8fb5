import type { Judge } from './checker.ts';

/** No call runs without an authorized person's yes to that very request, and a yes is good for one run. */
export class Requests {
  /** By call, how often it has been asked for and not yet posted. */
  #unposted = new Map();
  #posted = [];
  /** Ids of the comments that say yes and name no request. */
  #loose: number[] = [];

  constructor(private readonly judge: Judge) {}

  asked({ call }): void {
    if (this.#unposted.has(call)) this.judge.reach('a call is asked for again');
    this.#unposted.set(call, (this.#unposted.get(call) ?? 0) + 1);
  }

  notice({ id, content: { kind, code, asked } }): void {
    if (kind !== 'request') return;
    const [call] = /call \d+/.exec(JSON.stringify(asked));
    if (!this.#unposted.get(call)) this.judge.fail('doubled', `${call} was posted more often than it was asked for`);
    this.#unposted.set(call, this.#unposted.get(call) - 1);
    this.#posted.push({ id, code, call, yes: asked.kind === 'question' ? 'answer' : 'allow' });
    this.judge.reach('a request is posted');
  }

  comment({ id, command = '', isAuthorized }): void {
    const [, verb, code, isStanding] = /^(allow|deny|answer)( \w{5})?( always)?/.exec(command) ?? [];
    if (!verb) return;
    const request = this.#posted.find((each) => each.code === code?.trim());
    if (!isAuthorized) this.judge.reach("an outsider's answer");
    else if (!code) this.#loose.push(...(verb === 'deny' ? [] : [id]));
    else if (!request) this.judge.reach("an answer to another ticket's request");
    else if (request.verdict) this.judge.reach('a second answer to a request');
    else if (verb === 'deny') request.verdict = 'no';
    else if (verb === request.yes) request.verdict = isStanding ? 'always' : 'yes';
  }

  ran({ call, by }): void {
    this.judge.reach(`a call is allowed through the ${by}`);
    if (by === 'terminal') return;
    const requests = this.#posted.filter((each) => each.call === call);
    if (requests.some(({ verdict }) => verdict === 'always')) return;
    const unused = requests.filter(({ isUsed }) => !isUsed);
    const named = unused.find(({ verdict }) => verdict === 'yes');
    // The earliest that was written after the request was posted.
    const loose = Math.min(...this.#loose.filter((id) => id > unused[0]?.id));
    if (named) named.isUsed = true;
    else if (Number.isFinite(loose)) this.#loose.splice(this.#loose.indexOf(loose), 1);
    else this.judge.fail('unallowed', `${call} ran without a yes`);
  }

  denied({ by }): void {
    this.judge.reach(`a call is denied through the ${by}`);
  }
}
