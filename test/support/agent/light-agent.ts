import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

// It counts the agents alive in its folder at its own start, and records all it is given.
// It may be ended 0.1 s after a paste, so it reads what is left in its terminal before it goes.
const SCRIPT = `cd "$1"; touch live/$2; trap 'stty -icanon min 0; cat >> "talk/$2"; rm "live/$2"; exit' TERM HUP
ls live | wc -l >> counts; echo "$THE_LOOP_WORK_ITEM" >> "talk/$2"; cat "$3" >> "talk/$2"
stty raw -echo; printf 'ready\\r\\n'; exec 3<&0; cat <&3 >> "talk/$2" & wait`;

/** An agent that is light enough to start thousands of times, and hibernates as soon as it can. */
export function lightAgent(folder: string) {
  for (const name of ['live', 'talk']) mkdirSync(join(folder, name), { recursive: true });
  writeFileSync(join(folder, 'agent.sh'), SCRIPT);
  const args = [join(folder, 'agent.sh'), folder, '{sessionId}', '{promptFile}'];
  const read = (...path: string[]) => readFileSync(join(folder, ...path), 'utf8');
  return {
    routing: {
      hibernateAfterSeconds: 0.1,
      harnesses: { scripted: { command: 'sh', args, resumeArgs: args, readyPattern: 'ready' } },
      tmux: { resumeProbeSeconds: 0, harnessKillGraceSeconds: 30 },
      reactions: { enabled: false },
      announce: { enabled: false },
    },
    live: () => readdirSync(join(folder, 'live')).length,
    mostLive: () => Math.max(...read('counts').trim().split('\n').map(Number)),
    /** Of each, its work item and the texts of the form `(first for <ref>)` that it was given. */
    conversations: () =>
      readdirSync(join(folder, 'talk'))
        .map((name) => read('talk', name))
        .map((text) => ({ ref: text.split('\n', 1)[0], heard: text.match(/\(\w+ for \S+\)/g) ?? [] })),
  };
}
