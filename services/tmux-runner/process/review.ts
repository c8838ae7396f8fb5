import { mkdir, readFile, stat, writeFile } from 'node:fs/promises';
import { join, posix, resolve } from 'node:path';
import { type Critic, listCritics } from '../../../libs/critics/critic.ts';
import { ownFilesOf } from '../../../libs/critics/own-files.ts';
import { reviewPrompt } from '../../../libs/critics/prompt.ts';
import type { Envelope, Review } from '../../../libs/critics/run-critic.ts';
import type { InboxEvent } from '../../../libs/domain/inbox/inbox-event.ts';
import { processResultSchema } from '../../../libs/domain/process/requests.ts';
import type { CriticFinding } from '../../../libs/domain/process/state.ts';
import type { Head } from '../../../libs/domain/process/work.ts';
import { whyNoRound } from '../../../libs/process/engine/rounds.ts';
import { result } from '../../../libs/process/engine/types.ts';
import type { SpecFolder } from '../../../libs/process/gate/evaluate.ts';
import { nodeNamed } from '../../../libs/process/graph.ts';
import { EXECUTION_LOG_FILE, GRAPH_STATE_FILE } from '../../../libs/process/mirror/mirrors.ts';
import { ask } from '../../../libs/queue/ask.ts';
import { parseRepoConfig } from '../../../libs/repo-config/repo-config.ts';
import { HARNESS_CONFIG_PATH } from '../../../libs/repo-config/schema.ts';
import { diffOf, filesChanged, listFiles, type Reader, readText, withScratch } from '../checkout/commits.ts';
import { runCriticApart } from '../gateway/critic.ts';
import { readUnpushed, readWork, type Walker } from './read-work.ts';

/** In bytes. An argument can hold less than a file. */
const [LONGEST_DIFF, LONGEST_DIFF_IN_ARGUMENT] = [400_000, 60_000];
/** A verdict is at the end, so the middle of a long answer goes. */
const KEPT_AT_EACH_END = 75_000;
/** Nothing in the change may decide how its files are written. */
const AS_COMMITTED = '* -text -ident -filter -working-tree-encoding\n';

interface Asked {
  critic: string;
  /** The agent's words. */
  context: string;
}

/** One round of the process. Of the agent's request only the critic's name has a say. Undefined if it was cut short. */
export async function review(walker: Walker, asked: Asked, signal: AbortSignal): Promise<Review | undefined> {
  const { whose, record, walked, home } = walker;
  const { store, lanes } = whose.runner;
  const { state } = walked;
  const refusal = whyNoRound({ state, node: nodeNamed(state.node) }, 'critic');
  if (refusal) return { result: refusal };
  const work = await readWork(walker);
  const {
    reader,
    spec,
    pushed: {
      heads: [head],
    },
  } = work;
  const critic = await findCritic(reader, asked.critic);
  if (typeof critic === 'string') return { result: result('refused', 'unknown-critic', critic) };
  const { unpushed, uncommitted = [] } = home.cwd ? await readUnpushed(walker, work, home.cwd) : {};
  if (!head || !spec || unpushed || uncommitted.length > 0)
    return {
      result: result(
        'refused',
        'unpushed',
        'a critic reviews what is pushed, so commit and push first',
        ...uncommitted,
      ),
    };

  const findings = state.findings.filter(({ node }) => node === state.node);
  const envelope = await runOn(walker, { reader, head, spec, critic, findings, context: asked.context }, signal);
  if (signal.aborted) return undefined;
  const { attribution, ok, output: whole, usage } = envelope;
  const output =
    whole.length > 2 * KEPT_AT_EACH_END
      ? `${whole.slice(0, KEPT_AT_EACH_END)}\n${whole.slice(-KEPT_AT_EACH_END)}`
      : whole;
  const round = {
    critic: critic.name,
    attribution,
    ok,
    output,
    reviewed: head.digests,
    shown: findings.map(({ number }) => number),
  };
  const outcome = { kind: 'used', usage: { ...usage, turns: 0, costUsd: usage.costUsd || undefined } } as const;
  if (usage.present)
    await store.write((transaction) =>
      lanes.inbox.append(transaction, whose.itemId, { type: 'outcome', generation: record.generation, outcome }),
    );
  const payload = (requestId: string): InboxEvent => ({
    type: 'process',
    news: { kind: 'request', requestId, request: { ...round, verb: 'critic-round' } },
  });
  const recorded = await ask(store, {
    lane: lanes.inbox,
    key: whose.itemId,
    payload,
    answer: processResultSchema,
    waitMs: 20_000,
  });
  return { envelope, result: recorded ?? result('wait', 'queued', '`the-loop graph status` shows its effect') };
}

/** The default branch's entry, or why there is none to run. */
async function findCritic(reader: Reader, name: string): Promise<Critic | string> {
  const [file] = await listFiles(reader, 'HEAD', [HARNESS_CONFIG_PATH]);
  const text = file ? await readText(reader, file) : '';
  if (typeof text !== 'string') throw text;
  const entries = listCritics(parseRepoConfig(text));
  const entry = entries.find((each) => each.name === name);
  if (!entry)
    return `no critic is named ${name}; the default branch has ${entries.map((each) => each.name).join(', ') || 'none'}`;
  if ('error' in entry) return `critic ${name} is invalid on the default branch: ${entry.error}`;
  return entry.enabled ? entry.critic : `critic ${name} is disabled on the default branch`;
}

interface Material {
  reader: Reader;
  head: Head;
  spec: SpecFolder;
  critic: Critic;
  findings: CriticFinding[];
  context: string;
}

function runOn({ whose, walked: { state } }: Walker, material: Material, signal: AbortSignal): Promise<Envelope> {
  const { reader, head, spec, critic, findings, context } = material;
  return withScratch(reader.job, async (scratch) => {
    const root = join(scratch, 'work');
    const restored = await checkOut(material, root);
    const prompt = reviewPrompt({
      ...{ restored, findings, context, isOfDesign: nodeNamed(state.node).covers === 'design' },
      spec: Object.fromEntries(head.specFiles.map((name) => [name, String(spec.files.get(name))])),
      diff: await readDiff(material, join(root, '.git', 'review.diff')),
    });
    const round = {
      critic,
      prompt,
      root,
      cwd: resolve(root, critic.cwd),
      workItem: state.id,
      specDir: join(root, spec.path),
    };
    return runCriticApart(whose, round, { cwd: root, reads: reader.job.grant().reads ?? [], signal });
  });
}

/** A new clone at the head, with the critic's own files as the default branch has them. Resolves with those that differ. */
async function checkOut({ reader, head, critic }: Material, root: string): Promise<string[]> {
  const { job, mirror } = reader;
  const trusted = await job.git.run(mirror, ['rev-parse', 'HEAD']);
  const entries = new Map((await listFiles(reader, trusted)).map((entry) => [entry.path, entry]));
  const isOwn = await ownFilesOf(critic, {
    files: new Map([...entries].map(([path, { mode }]) => [path, mode === '100755'])),
    async read(path) {
      const entry = entries.get(path);
      return entry ? String(await readText(reader, entry)) : '';
    },
  });
  const restored = (await filesChanged(reader, trusted, head.commit)).map(({ path }) => path).filter(isOwn);

  await job.git.run(undefined, [
    'clone',
    '--quiet',
    '--shared',
    '--no-checkout',
    '--template=',
    '--origin=origin',
    '--',
    mirror.gitDir,
    root,
  ]);
  await mkdir(join(root, '.git', 'info'), { recursive: true });
  await writeFile(join(root, '.git', 'info', 'attributes'), AS_COMMITTED);
  const list = join(root, '.git', 'own-files');
  await writeFile(list, restored.map((path) => `:(literal)${path}\0`).join(''));
  const inside = job.gitIn(root);
  await inside.run(root, ['checkout', '--quiet', '--force', '--detach', head.commit]);
  if (restored.length > 0)
    await inside.run(root, ['restore', `--source=${trusted}`, `--pathspec-from-file=${list}`, '--pathspec-file-nul']);
  return restored;
}

async function readDiff(
  { reader, head, spec, critic }: Material,
  file: string,
): Promise<{ text: string } | { file: string; summary: string }> {
  const range: [string, string] = [head.mergeBase, head.commit];
  const paths = [GRAPH_STATE_FILE, EXECUTION_LOG_FILE].map(
    (name) => `:(exclude,literal)${posix.join(spec.path, name)}`,
  );
  await diffOf(reader, range, paths, { output: file });
  const limit = critic.args.some((arg) => arg.includes('{prompt}')) ? LONGEST_DIFF_IN_ARGUMENT : LONGEST_DIFF;
  if ((await stat(file)).size <= limit) return { text: (await readFile(file, 'utf8')).replaceAll('\0', '') };
  return { file, summary: await diffOf(reader, range, paths, { flags: ['--stat=200', '--stat-count=200'] }) };
}
