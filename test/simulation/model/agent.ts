import type { Item, World } from './world.ts';

const CURSOR_ROWS = { starting: 0, idle: 1, working: 1, draft: 2, dialog: 3 };

/** One run of an agent, in its pane. One with hooks behaves as Claude Code does; any other just reads its input. */
export class Agent {
  doing: keyof typeof CURSOR_ROWS = 'starting';
  pane;
  spool = [];
  mail = new Map();
  /** The call whose hook waits, and the answer that has been left for it. */
  dialog;
  /** Pasted without an Enter. */
  #typed = [];
  /** Submitted, and not yet taken. */
  #prompts = [];
  readonly #conversation: string;
  readonly #startedAt: number;

  constructor(
    private readonly world: World,
    private readonly item: Item,
    { epoch, conversationId, startedAt },
    fence,
    prompt,
  ) {
    this.pane = {
      ...{ id: '%1', pid: world.serial(), dead: false, exitStatus: '', wasKilled: false, attached: 0 },
      ...{ owner: item.id, epoch, enters: 1, activeAt: world.now, conversationId: '', isConfined: true, ...fence },
    };
    this.#conversation = conversationId;
    this.#startedAt = startedAt;
    if (prompt) this.#prompts.push(prompt);
    this.#show({ is: 'spawned' });
  }

  get isAlive(): boolean {
    return !this.pane.dead;
  }

  get observation() {
    const isUnread = this.doing === 'idle' && this.#prompts.length > 0;
    return isUnread ? { state: 'draft', draft: this.#prompts[0].text } : { state: this.doing };
  }

  get cursor() {
    return { x: 0, y: CURSOR_ROWS[this.observation.state] };
  }

  type(prompt, submit: boolean): void {
    this.#show({ is: 'input', into: this.doing });
    this.pane.activeAt = this.world.now;
    if (prompt) this.#typed.push(prompt);
    if (submit) this.#prompts.push(...this.#typed.splice(0));
    if (!this.item.abilities.hasHooks) this.#read();
  }

  answer(dialogId: string, ruling): void {
    if (this.dialog?.id === dialogId) Object.assign(this.dialog, { ruling, isLeftToTerminal: !ruling });
  }

  /** Does whatever comes next by itself, and says whether there was anything. */
  goOn(): boolean {
    const { hasHooks } = this.item.abilities;
    if (this.doing === 'starting') {
      this.doing = hasHooks && this.#prompts.length > 0 ? 'working' : 'idle';
      this.#hook('SessionStart');
      this.#read();
    } else if (this.doing === 'idle' && this.#prompts.length > 0) this.#read();
    else if (this.doing === 'working') this.#endTurn();
    else if (this.dialog?.ruling) this.#leaveDialog(this.dialog.ruling.verb !== 'deny', 'hook');
    else return false;
    return true;
  }

  /** The hook after a call hands over mail, and the one before the next shows that it was read. */
  useTool(call = {}): void {
    this.#hook('PreToolUse');
    this.#finishCall(call);
  }

  /** A repeat is the conversation's last call again, word for word. */
  ask(kind: 'permission' | 'question', isRepeat: boolean): void {
    const { lastCalls } = this.item;
    const name = `call ${this.world.serial()}`;
    const questions = [{ question: name, options: [{ label: 'Yes' }, { label: 'No' }] }];
    const fresh =
      kind === 'question'
        ? { tool_name: 'AskUserQuestion', tool_input: { questions } }
        : { tool_name: 'Bash', tool_input: { command: name } };
    const asked = (isRepeat && lastCalls.get(this.#conversation)) || { name, call: fresh };
    lastCalls.set(this.#conversation, asked);
    this.#hook('PreToolUse');
    this.dialog = { ...asked, id: this.world.newId() };
    this.doing = 'dialog';
    this.#show({ is: 'asked', call: asked.name });
    this.#hook('PermissionRequest', asked.call, `${this.dialog.id}.dialog.json`);
  }

  /** A person at its terminal answers its dialog, stops its turn, or writes and then sends or clears a prompt. */
  touch(isYes: boolean): boolean {
    if (this.doing === 'starting' || this.#prompts.length > 0 || this.dialog?.ruling) return false;
    this.#show({ is: 'touched' });
    // The runner's watcher sees whoever attaches.
    this.world.wake(this.item);
    if (this.doing === 'dialog') this.#leaveDialog(isYes, 'terminal');
    else if (this.doing === 'idle') this.doing = 'draft';
    else if (this.doing === 'draft' && isYes) {
      this.doing = 'working';
      this.#hook('UserPromptSubmit', { prompt: 'typed by a person' });
    } else this.doing = 'idle';
    return true;
  }

  /** An exit in its first seconds is the only sign that a program without hooks could not start, so that is all it means. */
  exit(): boolean {
    const isYoung = this.world.now - this.#startedAt < 2000;
    if (isYoung && this.doing !== 'starting' && !this.item.abilities.hasHooks) return false;
    this.end('itself');
    return true;
  }

  end(by: 'runner' | 'signal' | 'itself'): void {
    if (!this.isAlive) return;
    Object.assign(this.pane, { dead: true, wasKilled: by !== 'itself', exitStatus: by === 'itself' ? '1' : '' });
    this.#show({ is: 'ended', by, doing: this.doing });
    this.world.wake(this.item);
  }

  #read(): void {
    const { hasHooks } = this.item.abilities;
    for (const { text, parts } of this.#prompts.splice(0, hasHooks ? 1 : this.#prompts.length)) {
      if (hasHooks) this.doing = 'working';
      this.#hook('UserPromptSubmit', { prompt: text });
      this.#show({ is: 'heard', via: 'prompt', parts });
    }
  }

  #finishCall(call): void {
    for (const mail of this.mail.values()) {
      if (mail.state !== 'queued') continue;
      mail.state = 'taken';
      this.#show({ is: 'heard', via: 'mail', parts: mail.parts });
    }
    this.#hook('PostToolUse', call);
  }

  #leaveDialog(isAllowed: boolean, by: 'hook' | 'terminal'): void {
    const { name, call } = this.dialog;
    this.dialog = undefined;
    // A No in the terminal ends the turn, and fires no hook.
    this.doing = isAllowed || by === 'hook' ? 'working' : 'idle';
    this.#show({ is: isAllowed ? 'ran' : 'denied', call: name, by });
    if (isAllowed) this.#finishCall(call);
  }

  #endTurn(): void {
    const answer = `answer ${this.world.serial()}`;
    this.doing = 'idle';
    this.#show({ is: 'answered', answer });
    this.#hook('Stop', { last_assistant_message: answer });
  }

  #hook(event: string, fields = {}, name = `${this.world.newId()}.json`): void {
    if (!this.item.abilities.hasHooks) return;
    if (event === 'PreToolUse' || event === 'Stop')
      for (const mail of this.mail.values()) if (mail.state === 'taken') mail.state = 'read';
    const payload = { hook_event_name: event, session_id: this.#conversation, ...fields };
    this.spool.push({ name, at: ++this.world.now, payload });
    this.world.wake(this.item);
  }

  #show(fact): void {
    this.world.show(this.item, { ...fact, run: this.pane.epoch, conversation: this.#conversation });
  }
}
