// A plugin that gives an engine the answers which record-schemas.ts saved, and refuses every other call. It starts for
// each engine command, so it is plain JavaScript on Node's own HTTP/2.
import { Buffer } from 'node:buffer';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http2';
import { basename, join } from 'node:path';

const [folder, socket] = process.argv.slice(2);
const UNIMPLEMENTED = '12';
const HEADERS = { ':status': 200, 'content-type': 'application/grpc' };

function answer(stream, message) {
  const prefix = Buffer.alloc(5);
  prefix.writeUInt32BE(message.length, 1);
  stream.respond(HEADERS, { waitForTrailers: true });
  stream.on('wantTrailers', () => stream.sendTrailers({ 'grpc-status': '0' }));
  stream.end(Buffer.concat([prefix, message]));
}

const server = createServer();
server.on('session', (session) => session.on('close', () => process.exit()));
server.on('stream', (stream, headers) => {
  const call = basename(headers[':path']);
  stream.on('error', () => undefined).resume();
  if (call === 'Shutdown') process.exit();
  if (existsSync(join(folder, call))) answer(stream, readFileSync(join(folder, call)));
  else stream.respond({ ...HEADERS, 'grpc-status': UNIMPLEMENTED }, { endStream: true });
});
server.listen(socket, () => console.log(`1|5|unix|${socket}|grpc|`));
