import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { execaSync } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { readClaudeUsage } from '../../libs/agents/claude/usage.ts';
import { readHooks } from '../../libs/agents/hooks/records.ts';
import { mailbox } from '../../libs/agents/hooks/script.ts';
import { readSpecFolder } from '../../libs/process/gate/read-spec-folder.ts';
import { AgentFolder } from '../../libs/sandbox/agent-files.ts';

const STOP = JSON.stringify({ hook_event_name: 'Stop' });
const answer = (id: string) =>
  `${JSON.stringify({ type: 'assistant', timestamp: new Date(), message: { id, usage: { output_tokens: 7 } } })}\n`;

/** `own` is the agent's, and `other` is not. */
function folders() {
  const dir = fs.mkdtempSync(join(tmpdir(), 'loop-files-'));
  onTestFinished(() => fs.rmSync(dir, { recursive: true }));
  const [own, other] = ['own', 'other'].map((name) => join(dir, name));
  for (const folder of [own, other]) fs.mkdirSync(folder);
  const put = (path: string, text: string) => {
    fs.mkdirSync(dirname(path), { recursive: true });
    fs.writeFileSync(path, text);
    return path;
  };
  return { dir, own, other, put };
}

test('a spool that is a link is neither read nor emptied', async () => {
  const { own, other, put } = folders();
  put(join(other, 'precious.json'), STOP);
  fs.symlinkSync(other, join(own, 'hooks'));
  const news = await readHooks(own, undefined);
  await news.discard();
  expect([news.signals, fs.readdirSync(other)]).toEqual([undefined, ['precious.json']]);
});

test('nor is one that becomes a link between the reading and the discarding', async () => {
  const { own, other, put } = folders();
  for (const folder of [other, join(own, 'hooks')]) put(join(folder, 'a.json'), STOP);
  const news = await readHooks(own, undefined);
  fs.renameSync(join(own, 'hooks'), join(own, 'moved'));
  fs.symlinkSync(other, join(own, 'hooks'));
  await news.discard();
  expect([news.signals?.turn, fs.readdirSync(other)]).toEqual(['ended', ['a.json']]);
});

test('links, pipes, folders and huge files in the spool are thrown away unread, and the rest counts', async () => {
  const { own, other, put } = folders();
  const spool = join(own, 'hooks');
  put(join(spool, 'real.json'), JSON.stringify({ hook_event_name: 'PreToolUse' }));
  put(join(spool, 'folder.json', 'inner'), STOP);
  put(join(spool, 'huge.json'), STOP + ' '.repeat(9 * 2 ** 20));
  fs.symlinkSync(put(join(other, 'kept'), STOP), join(spool, 'link.json'));
  execaSync('mkfifo', [join(spool, 'pipe.json')]);
  const news = await readHooks(own, undefined);
  await news.discard();
  expect([news.signals?.turn, fs.readdirSync(spool), fs.readdirSync(other)]).toEqual(['running', [], ['kept']]);
});

test('mail is neither written nor removed through a link', async () => {
  const { own, other, put } = folders();
  put(join(other, 'batch', 'queued'), 'precious');
  fs.symlinkSync(other, join(own, 'mail'));
  const mail = mailbox(own, 'batch');
  await expect(mail.post('text')).rejects.toThrow('is not a real folder');
  await mail.withdraw();
  await mail.remove();
  await mail.open();
  await mail.post('text');
  expect([mail.state(), fs.readFileSync(join(other, 'batch', 'queued'), 'utf8')]).toEqual(['queued', 'precious']);
});

test("a confined agent's transcript counts only as a plain file in its home, whatever lines it has", async () => {
  const { dir, own, other, put } = folders();
  const used = async (transcript: string, home = own) => {
    const meter = { transcript, epoch: 'run', files: {}, cost: 0, savedCost: 0 };
    return (await readClaudeUsage({ meter, epoch: 'run', runFolder: own, home, since: 0 })).outputTokens;
  };
  const foreign = put(join(other, 'theirs.jsonl'), answer('a'));
  fs.symlinkSync(foreign, join(own, 'link.jsonl'));
  fs.symlinkSync(other, join(own, 'folder'));
  execaSync('mkfifo', [join(own, 'pipe.jsonl')]);
  for (const name of ['link.jsonl', 'folder/theirs.jsonl', 'pipe.jsonl', '../other/theirs.jsonl'])
    expect(await used(`${own}/${name}`)).toBe(0);

  const real = put(join(own, 'real.jsonl'), `${answer('a')}${'x'.repeat(9 * 2 ** 20)}\n${answer('b')}`);
  put(join(own, 'real', 'subagents', 'deep', 'one.jsonl'), answer('c'));
  expect(await used(real)).toBe(21);
  fs.symlinkSync(own, join(dir, 'way'));
  expect(await used(real, join(dir, 'way'))).toBe(21);
});

test('a spec that is a link or too large is not read, and says why', () => {
  const { own, other, put } = folders();
  const spec = join(own, 'specs', 'issue-1');
  put(join(spec, 'design.md'), ' '.repeat(9 * 2 ** 20));
  fs.symlinkSync(put(join(other, 'requirements.md'), 'private'), join(spec, 'requirements.md'));
  expect([...readSpecFolder(own, 'specs', 'issue-1').files.values()].map(String)).toEqual([
    'Error: it is larger than 8 MiB',
    'Error: it is not a plain file',
  ]);
  fs.symlinkSync(other, join(own, 'specs', 'issue-2'));
  expect(() => readSpecFolder(own, 'specs', 'issue-2')).toThrow('is not a real folder');
});

test('what we put in place replaces a link, and leaves alone what that led to', () => {
  const { own, other, put } = folders();
  fs.symlinkSync(other, join(own, 'folder'));
  fs.symlinkSync(put(join(other, 'file'), 'precious'), join(own, 'file'));
  const files = new AgentFolder(own);
  for (const path of ['folder/file', 'file']) files.replace(path, 'ours');
  expect([files.read('folder/file'), files.read('file'), fs.readFileSync(join(other, 'file'))].map(String)).toEqual([
    'ours',
    'ours',
    'precious',
  ]);
});

test('a bell is rung only if it is a pipe of the folder that somebody listens to', () => {
  const { own, other, put } = folders();
  for (const pipe of [join(own, 'heard'), join(own, 'unheard'), join(other, 'pipe')]) execaSync('mkfifo', [pipe]);
  fs.symlinkSync(join(other, 'pipe'), join(own, 'link'));
  const file = put(join(own, 'file'), 'text');
  const listeners = [join(own, 'heard'), join(other, 'pipe')].map((pipe) =>
    fs.openSync(pipe, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK),
  );
  for (const name of ['heard', 'unheard', 'link', 'file', 'missing']) new AgentFolder(own).ring(name);
  const heard = listeners.map((pipe) => fs.readSync(pipe, Buffer.alloc(9)));
  for (const pipe of listeners) fs.closeSync(pipe);
  expect([heard, fs.readFileSync(file, 'utf8')]).toEqual([[1, 0], 'text']);
});
