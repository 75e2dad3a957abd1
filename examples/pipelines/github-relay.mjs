// GitHub takes no webhook from outside. This checks driftwarden's signature, and sends a repository_dispatch event.
// GITHUB_TOKEN needs the right to write the repository's contents.
/* global Buffer, console, fetch, process */
import { createHmac, timingSafeEqual } from 'node:crypto';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

const { DRIFTWARDEN_WEBHOOK_SECRET, GITHUB_TOKEN, GITHUB_REPOSITORY } = process.env;
const { GITHUB_API_URL = 'https://api.github.com', HOST = '127.0.0.1', PORT = '8080' } = process.env;
const LARGEST_BODY = 8 * 1024 * 1024;
const OLDEST_SECONDS = 300;
const key = Buffer.from(DRIFTWARDEN_WEBHOOK_SECRET.replace('whsec_', ''), 'base64');

function isSigned({ 'webhook-id': id, 'webhook-timestamp': time, 'webhook-signature': signatures = '' }, body) {
  const expected = Buffer.from(`v1,${createHmac('sha256', key).update(`${id}.${time}.${body}`).digest('base64')}`);
  const matches = (given) => given.length === expected.length && timingSafeEqual(given, expected);
  const isFresh = Math.abs(Date.now() / 1000 - Number(time)) <= OLDEST_SECONDS;
  return isFresh && signatures.split(' ').some((signature) => matches(Buffer.from(signature)));
}

async function relay(request) {
  if (!(Number(request.headers['content-length']) <= LARGEST_BODY)) return 413;
  const body = await text(request);
  if (!isSigned(request.headers, body)) return 401;
  const { type, data } = JSON.parse(body);
  if (type !== 'driftwarden.ready-to-apply') return 204;
  const answer = await fetch(`${GITHUB_API_URL}/repos/${GITHUB_REPOSITORY}/dispatches`, {
    method: 'POST',
    headers: { authorization: `Bearer ${GITHUB_TOKEN}`, 'content-type': 'application/json' },
    body: JSON.stringify({ event_type: `ready-to-apply-${data.environment}` }),
  });
  if (!answer.ok) throw new Error(`GitHub answered ${answer.status}`);
  return 204;
}

// driftwarden sends a message again until the answer is 2xx.
createServer(async (request, response) => {
  const status = await relay(request).catch((error) => {
    console.error(error.message);
    return 502;
  });
  response.writeHead(status).end();
}).listen(Number(PORT), HOST, () => console.log(`Listening on ${HOST}:${PORT}`));
