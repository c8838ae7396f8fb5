import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type RequestListener, request } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { execa } from 'execa';

export interface FrontOptions {
  /** Such as `/git`. */
  path?: string;
  /** The address to listen on, for containers, which cannot reach loopback. */
  host?: string;
  /** Speak TLS, with a certificate from a CA of its own that is made in this folder. */
  certificatesIn?: string;
}

/** A reverse proxy, as most Gitea sites have one. It keeps a list of requests, and can stop answering. */
export async function startFront({ path = '', host = '127.0.0.1', certificatesIn }: FrontOptions) {
  const requests: string[] = [];
  let upstream = '';
  let held: (() => void)[] | undefined;

  const listener: RequestListener = (incoming, response) => {
    const { url = '', method, headers } = incoming;
    if (!url.startsWith(`${path}/`)) return void response.writeHead(404, { 'content-type': 'text/html' }).end('<p>No');
    const pass = (): void => {
      const onward = request(upstream + url.slice(path.length), { method, headers }, (answer) =>
        answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers)),
      );
      incoming.pipe(onward.on('error', () => response.destroy()));
    };
    requests.push(`${method} ${url.slice(path.length)}`);
    if (held) held.push(pass);
    else pass();
  };
  const tls = certificatesIn ? await makeCertificates(certificatesIn, host) : undefined;
  const server = tls ? createTlsServer(tls, listener) : createServer(listener);
  await once(server.listen(0, host), 'listening');

  return {
    url: `${tls ? 'https' : 'http'}://${host}:${(server.address() as AddressInfo).port}${path}`,
    caFile: tls?.caFile,
    requests,
    passTo(url: string): void {
      upstream = url;
    },
    /** Takes requests and answers none, until the function that it returns is called. */
    hang(): () => void {
      const waiting: (() => void)[] = [];
      held = waiting;
      return () => {
        held = undefined;
        for (const pass of waiting.splice(0)) pass();
      };
    },
    close: () => void server.close().closeAllConnections(),
  };
}

async function makeCertificates(folder: string, host: string) {
  const [caKey, caFile, key, cert] = ['ca.key', 'ca.pem', 'site.key', 'site.pem'].map((name) => join(folder, name));
  const make = ['req', '-x509', '-newkey', 'rsa:2048', '-nodes'];
  await execa('openssl', [...make, '-keyout', caKey, '-out', caFile, '-subj', '/CN=Private CA']);
  const site = ['-subj', '/CN=Gitea', '-addext', `subjectAltName=IP:${host}`, '-addext', 'basicConstraints=CA:FALSE'];
  await execa('openssl', [...make, '-keyout', key, '-out', cert, '-CA', caFile, '-CAkey', caKey, ...site]);
  return { key: readFileSync(key), cert: readFileSync(cert), caFile };
}
