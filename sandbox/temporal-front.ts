import { once } from 'node:events';
import {
  connect,
  constants,
  createSecureServer,
  type ClientHttp2Session,
  type IncomingHttpHeaders,
  type ServerHttp2Stream,
} from 'node:http2';
import type { AddressInfo, Socket } from 'node:net';
import type { Certificate } from './azure/certificate.js';

const UNAUTHENTICATED = 16;

export interface TemporalFront {
  address: string;
  /** The gRPC methods that it has let through. */
  served: Set<string>;
  stop(): void;
}

/** What Temporal Cloud has before its servers: TLS alone, and an API key on every call. */
export async function startTemporalFront(
  server: string,
  { cert, key }: Certificate,
  apiKey: string,
): Promise<TemporalFront> {
  const open = (): ClientHttp2Session => connect(`http://${server}`).on('error', () => undefined);
  let upstream = open();
  const served = new Set<string>();

  function relay(stream: ServerHttp2Stream, headers: IncomingHttpHeaders): void {
    stream.on('error', () => undefined);
    if (headers.authorization !== `Bearer ${apiKey}`) {
      const refusal = { 'grpc-status': UNAUTHENTICATED, 'grpc-message': 'Request unauthenticated' };
      stream.respond({ ':status': 200, 'content-type': 'application/grpc', ...refusal }, { endStream: true });
      return;
    }
    served.add(headers[':path']?.split('/').at(-1) ?? '');
    // Temporal ends each connection after five minutes.
    if (upstream.closed || upstream.destroyed) upstream = open();
    const call = upstream.request({ ...headers, ':scheme': 'http' }).on('error', () => stream.destroy());
    let trailers: IncomingHttpHeaders = {};
    call.on('trailers', (given: IncomingHttpHeaders) => (trailers = given));
    call.on('response', (answer) => {
      if (stream.destroyed || stream.closed) return;
      // An error with no body comes as headers alone.
      const endStream = 'grpc-status' in answer;
      stream.respond(answer, { endStream, waitForTrailers: !endStream });
      stream.on('wantTrailers', () => {
        stream.sendTrailers(trailers);
      });
      if (!endStream) call.pipe(stream);
    });
    stream.on('close', () => {
      call.close(constants.NGHTTP2_CANCEL);
    });
    stream.pipe(call);
  }

  const sockets = new Set<Socket>();
  const front = createSecureServer({ cert, key }).on('stream', relay);
  front.on('connection', (socket: Socket) => sockets.add(socket));
  await once(front.listen(0, '127.0.0.1'), 'listening');
  return {
    address: `127.0.0.1:${(front.address() as AddressInfo).port}`,
    served,
    stop() {
      front.close();
      upstream.destroy();
      for (const socket of sockets) socket.destroy();
    },
  };
}
