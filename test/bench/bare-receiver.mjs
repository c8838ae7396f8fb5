// The least that a durable receiver does: check the signature, parse the body, and answer once Redis has synced it.
// Then it pastes, with no look at the pane and no record of that, so a crash would lose or repeat a comment.
import { spawn } from 'node:child_process';
import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { Redis } from 'ioredis';

const { REDIS_URL, SECRET, TMUX_SOCKET, SESSIONS } = process.env;
const sessions = JSON.parse(SESSIONS);
const redis = new Redis(REDIS_URL, { enableAutoPipelining: true });
const tmux = spawn('tmux', ['-S', TMUX_SOCKET, '-C', 'new-session', '-s', 'bare', 'cat']);
await once(tmux.stdout.resume(), 'data');

const server = createServer(async (request, response) => {
  const body = await buffer(request);
  const signature = `sha256=${createHmac('sha256', SECRET).update(body).digest('hex')}`;
  if (signature !== request.headers['x-hub-signature-256']) return response.writeHead(401).end();
  const { issue, comment } = JSON.parse(body);
  await redis.rpush('comments', JSON.stringify(comment));
  const paste = `paste-buffer -d -b bare -t =${sessions[issue.number]}:`;
  tmux.stdin.write(`set-buffer -b bare '${comment.body}' ; ${paste} -p ; set-buffer -b bare "\\r" ; ${paste}\n`);
  response.writeHead(202, { 'content-length': 0 }).end();
});
server.listen(0, '127.0.0.1', () => process.send(server.address().port));
