// The agent of `make demo-live`. It has no model: it mends the one fault of the demo's repository, and then notes
// each request in the README.
import { execFileSync } from 'node:child_process';
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { terminalInput } from './terminal-input.mjs';

function run(program, ...args) {
  console.log(`$ ${program} ${args[0]}`);
  execFileSync(program, args, { stdio: ['ignore', 'inherit', 'inherit'] });
}

function mend() {
  const code = readFileSync('cart.mjs', 'utf8');
  const mended = code.replace(', 0) * (1 + TAX);', ', 0);');
  if (mended === code) return run('the-loop', 'comment', 'The cart adds tax once already, and that is all I can mend.');
  writeFileSync('cart.mjs', mended);
  run(process.execPath, '--test');
  run('git', 'commit', '-qam', 'Add tax once');
  run('the-loop', 'pr', '--title', 'Add tax once', '--body', 'Tax was added to each price, and again to their sum.');
  run('the-loop', 'comment', '`total` taxed each price and then their sum. It now does so once, and the test passes.');
}

function answer(text) {
  for (const [, url, words] of text.matchAll(/^(?:Review comment|Comment|Review) by .*: (http\S+)\n.*\n\n(.+)/gm)) {
    appendFileSync('README.md', `\nAsked for: ${words}\n`);
    run('git', 'commit', '-qam', 'Note a request');
    run('git', 'push', '-q');
    const reply = 'I am a script with no model, so I have only noted that in `README.md`, and pushed.';
    run('the-loop', 'comment', '--reply-to', url, reply);
  }
}

function turn(work) {
  try {
    work();
  } catch (error) {
    console.log(error.message);
  }
  process.stdout.write('\n> ');
}

process.stdin.setRawMode(true);
process.stdout.write('\x1b[?2004hScripted agent: a stand-in with no model.\n> ');
console.log(readFileSync(process.argv[2], 'utf8'));
turn(mend);
process.stdin.on(
  'data',
  terminalInput({ onSubmit: ({ text }) => turn(() => answer(text)), onInterrupt: () => process.exit(130) }),
);
