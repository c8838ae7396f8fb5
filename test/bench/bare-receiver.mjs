// The least that a durable receiver does: check the signature, parse the body, and answer once Redis has synced it.
import { createHmac } from 'node:crypto';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { Redis } from 'ioredis';

const redis = new Redis(process.env.REDIS_URL, { enableAutoPipelining: true });
const server = createServer(async (request, response) => {
  const body = await buffer(request);
  const signature = `sha256=${createHmac('sha256', process.env.SECRET).update(body).digest('hex')}`;
  if (signature !== request.headers['x-hub-signature-256']) return response.writeHead(401).end();
  await redis.rpush('comments', JSON.stringify(JSON.parse(body).comment));
  response.writeHead(202, { 'content-length': 0 }).end();
});
server.listen(0, '127.0.0.1', () => process.send(server.address().port));
