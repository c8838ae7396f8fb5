import { type FailureCause, HOLD_EXPLANATIONS } from '../../libs/domain/message.ts';
import type { Notice, NoticeOf, Refusal, Terminal } from '../../libs/domain/notice.ts';
import { publicAttachCommand } from '../../libs/domain/notice.ts';
import { askedText, commandsFor, REQUEST_TITLES } from '../../libs/domain/request.ts';
import { isLoopback, parseAddress } from '../../libs/sandbox/gateway/address.ts';
import { inertMarkdown, shownExactly } from '../../libs/text/inert.ts';
import type { Hide } from './hide.ts';

const QUOTED_CHARACTERS = 20_000;
/** A tracker may take no more than 65,536 characters, and our attribution and markers need some. */
const LONGEST_TEXT = 65_200;
const LISTED_COMMENTS = 50;
const HOST_PATH = /(?<![\w.])\/[^\s:;'"]+/g;

/** An agent's words are given to `hide` before they are made inert, which would break a secret's shape. */
export function noticeText({ ref, content }: Notice, hide: Hide): string {
  switch (content.kind) {
    case 'attach':
      return announcement(ref, content);
    case 'gave-up':
      return giveUpNotice(ref, content);
    case 'command-refused':
      return refusalNotice(content);
    case 'waiting':
      return waiting(ref, content);
    case 'undelivered':
      return undelivered(ref, content);
    case 'set-aside':
      return `**[This comment](${content.comment.url}) did not reach the agent, and no command in it was run**, because the-loop failed while handling it. It is kept: on the host, \`the-loop deliveries list\` shows the cause, and \`the-loop deliveries retry ${content.id}\` tries it again.`;
    case 'cut-short':
      return cutShort(ref, content);
    case 'conversation-lost':
      return `The agent's earlier conversation for \`${ref}\` could not be resumed. A fresh one was started and given the ticket and the messages so far; it does not remember its own earlier turns.`;
    case 'checkout-kept':
      return `The session for \`${ref}\` is closed. Its checkout was kept, because it holds uncommitted or unpushed work. Save that work on the host, or discard it with the cleanup command.`;
    case 'agent-comment':
      return fitted(hide(content.body), inertMarkdown);
    case 'agent-answer':
      // In a quote, no line begins with a word that some bot obeys.
      return fitted(hide(content.body), (text) => inertMarkdown(text).trim().replace(/^/gm, '> '));
    case 'request':
      return request(content, hide);
    case 'report':
      return content.body;
    case 'question':
      return `${fitted(hide(content.body), inertMarkdown)}\n\n_The agent is waiting for an answer. Reply here._`;
    case 'operator-command':
      return `${content.keyword}\n\nRun on the host by \`${content.actor}\`.`;
    case 'operator-reply':
      return `\`${content.actor}\` replied to the agent from the host:\n\n${content.text.slice(0, QUOTED_CHARACTERS).replace(/^/gm, '> ')}`;
  }
}

/** Made inert, a text can outgrow a comment. */
function fitted(text: string, toInert: (text: string) => string): string {
  let shown = toInert(text);
  for (let length = text.length; shown.length > LONGEST_TEXT && [...shown].length > LONGEST_TEXT; ) {
    length = Math.floor(length * 0.8);
    shown = `${toInert(text.slice(0, length))}\n\n_The rest is left out for length._`;
  }
  return shown;
}

function request({ code, asked, keywords }: NoticeOf<'request'>, hide: Hide): string {
  const isLocal = asked.kind === 'host' && isLoopback(parseAddress(asked.host)?.host ?? '');
  const scopes = {
    permission:
      'That allows it once. With `always` after the code, the same request is allowed for the rest of the session.',
    plan: '',
    question: 'Give an option by its number or name, or answer in your own words.',
    host: `${isLocal ? '**This is a service on the build host itself.** ' : ''}If you allow it, it stays open for this session, and the agent can send it anything.`,
    workflow: "Workflows run with the repository's secrets. Allowing it covers exactly this change.",
  };
  const commands = commandsFor({ code, asked }, keywords).map((command) => `\`\`\`text\n${command}\n\`\`\``);
  return [
    `**The agent asks ${REQUEST_TITLES[asked.kind]}** (request \`${code}\`):`,
    shownExactly(hide(askedText(asked))),
    commands.length > 0 ? 'To answer, post one of these as a comment:' : 'An operator can answer it on the host.',
    ...commands,
    scopes[asked.kind],
  ]
    .filter(Boolean)
    .join('\n\n');
}

function announcement(ref: string, { harness, terminal, needsMention }: NoticeOf<'attach'>): string {
  const where = terminal.runner === 'default' ? 'the host' : `runner \`${terminal.runner}\``;
  return [
    `A \`${harness}\` session for \`${ref}\` is running in tmux as \`${terminal.tmuxName}\`. What authorized users write here reaches it${needsMention ? ' once a comment mentions this account' : ''}.`,
    '',
    `To join it, or only to watch, on ${where}:`,
    '',
    '```sh',
    publicAttachCommand(terminal),
    `the-loop sessions attach --work-item '${ref}' --read-only`,
    '```',
  ].join('\n');
}

function waiting(ref: string, { reason, detail, terminal }: NoticeOf<'waiting'>): string {
  const told = `Work on \`${ref}\` is waiting, because ${HOLD_EXPLANATIONS[reason]}. Messages are held, and will be delivered in order.`;
  if (reason === 'paused') return `${told} The resume command releases them.`;
  // `the-loop doctor` has the paths.
  if (detail) return `${told}\n\nFor the operator: ${detail.replace(HOST_PATH, '…')}. \`the-loop doctor\` checks it.`;
  return told + howToLook(terminal);
}

function cutShort(ref: string, { cause }: NoticeOf<'cut-short'>): string {
  if (cause.by === 'exit') {
    const links = cause.comments.map(({ url }) => `\n- ${url}`).join('');
    return `The agent for \`${ref}\` has ended. It does not confirm what it reads, so the last messages that it was sent may be unread. Post again any that it has not acted on, and it is resumed.${links && `\n${links}`}`;
  }
  if (cause.by === 'death')
    return `The agent for \`${ref}\` ended in the middle of a turn, so its work may be unfinished. Ask it here to carry on, and it is resumed.`;
  return `The agent for \`${ref}\` has the messages, but its turn stopped at an error from the model (\`${cause.error}\`). Once that is mended, ask it here to carry on.${howToLook(cause.terminal)}`;
}

function howToLook(terminal: Terminal | undefined): string {
  return terminal ? `\n\nTo look, on the host:\n\n\`\`\`sh\n${publicAttachCommand(terminal)}\n\`\`\`` : '';
}

function undelivered(ref: string, { comments }: NoticeOf<'undelivered'>): string {
  const links = comments.slice(0, LISTED_COMMENTS).map(({ url }) => `- ${url}`);
  if (comments.length > links.length) links.push(`- and ${comments.length - links.length} more`);
  return [`The session for \`${ref}\` was closed before these comments reached the agent:`, '', ...links].join('\n');
}

const CAUSES: Record<FailureCause, string> = {
  checkout: 'Its checkout could not be prepared.',
  spawn: 'The agent could not be started.',
  occupied: 'A tmux session that the-loop may not or cannot remove has its name.',
  delivery: 'The agent did not take it.',
};

/** No parameter can hold the comment's text, so the notice cannot repeat it. */
function giveUpNotice(ref: string, { comment, attempts, cause, tmuxName, baseBranch }: NoticeOf<'gave-up'>): string {
  const base =
    cause === 'checkout' && baseBranch
      ? ` If there is no branch \`${baseBranch}\`, stop the session and start it from another.`
      : '';
  const subject = comment ? `[This comment](${comment.url}) (id ${comment.id}, \`${comment.nodeId}\`)` : 'A message';
  const mend =
    cause === 'occupied' && tmuxName
      ? `On the host, rename that session or end it with \`tmux -S "$(the-loop sessions socket)" kill-session -t =${tmuxName}\`.`
      : `On the host, \`the-loop sessions list\` shows the session, and \`the-loop events --work-item '${ref}' --level error\` shows the \`dispatch.failed\` entries with the cause.`;
  return [
    `**${subject} did not reach the agent for \`${ref}\`.** ${CAUSES[cause]}${base}`,
    `the-loop gave up after ${attempts} ${attempts === 1 ? 'attempt' : 'attempts'}.`,
    '',
    `${mend} Once that is mended, post the comment again: it gets a fresh set of attempts.`,
  ].join('\n');
}

function refusalNotice({ reason, comment, label, startKeyword }: NoticeOf<'command-refused'>): string {
  const start = `\`${startKeyword}\``;
  const explanations: Record<Refusal, string> = {
    'label-missing': `started nothing, because the label \`${label}\` is missing. Add it, then comment ${start} again.`,
    'spawn-policy': 'started nothing, because `routing.spawnOnUnmatched` is `never` on the host.',
    'item-closed': `started nothing, because this ticket is closed. Reopen it, then comment ${start} again.`,
    'mid-sentence': `started nothing, because a command must begin a line, as plain text. To start, comment ${start} on a line of its own.`,
    ambiguous:
      'holds more than one command, so none was run and the agent did not get it. Post one command per comment.',
    stale: `started nothing, because a later command, close or reopen was applied before it arrived. To start, comment ${start} again.`,
    overtaken:
      'was not obeyed, because a later command was applied before it arrived. Post it again if it still holds.',
    'no-session': 'did nothing, because there is no session here to act on.',
    options:
      'was not obeyed, and the agent did not get it: what follows the command looks like an option, and only a start takes any: `agent=`, `model=` and `base=`. Post the command on a line of its own, and any words for the agent below it.',
    'in-mail':
      'holds a command in what may be an earlier e-mail, so that command was not run. If you meant it, post it in a comment of its own.',
    edited: `started nothing, because an edit runs no command. To start, post ${start} as a new comment.`,
    marked:
      "begins or ends with the hidden marker of the-loop's own comments, so it was ignored, as your later ones with it will be. If it was for the agent, post it again without the marker.",
    'too-old':
      'was not acted on, because it is so old that the-loop can no longer tell whether it has had it before. Post it again if it still holds.',
    'before-reset':
      'was not obeyed, because the work item was reset on the host after it was written. Post it again if it still holds.',
    'nothing-to-resume': `resumed nothing, because there is no session. Comment ${start} to begin one.`,
  };
  return `[This comment](${comment.url}) ${explanations[reason]}`;
}
