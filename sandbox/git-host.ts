import { spawn } from 'node:child_process';
import { buffer } from 'node:stream/consumers';
import { serve, type Served } from './loopback.js';
import type { Machine } from './machine.js';

/** Gives the status that refuses a request with this password, if it is refused. */
type Guard = (token: string, isPush: boolean) => 401 | 403 | undefined;

/** Serves a machine's repositories over git's smart HTTP protocol, for fetches and pushes. */
export function serveGit({ folder, env }: Machine, guard?: Guard): Promise<Served> {
  return serve(async (request, response) => {
    const { pathname, search } = new URL(request.url ?? '', 'http://git.invalid');
    const { method, headers } = request;
    const [, token = ''] = atob(headers.authorization?.split(' ')[1] ?? '').split(':');
    const refusal = guard?.(token, `${pathname}${search}`.includes('git-receive-pack'));
    if (refusal) {
      response.writeHead(refusal, { 'www-authenticate': 'Basic realm="git"' }).end();
      return;
    }
    const cgi = {
      GIT_PROJECT_ROOT: folder,
      GIT_HTTP_EXPORT_ALL: '1',
      REMOTE_USER: 'sandbox',
      REQUEST_METHOD: method,
      PATH_INFO: pathname,
      QUERY_STRING: search.slice(1),
      CONTENT_TYPE: headers['content-type'],
      HTTP_CONTENT_ENCODING: headers['content-encoding'],
    };
    const input = await buffer(request);
    const git = spawn('git', ['http-backend'], { env: { ...env, ...cgi }, stdio: ['pipe', 'pipe', 'ignore'] });
    git.stdin.on('error', () => undefined).end(input);
    const output = await buffer(git.stdout);
    const end = output.indexOf('\r\n\r\n');
    const field = (name: string): string | undefined =>
      new RegExp(`^${name}: (.*)$`, 'm').exec(output.subarray(0, end).toString())?.[1];
    response.writeHead(parseInt(field('Status') ?? '200'), { 'content-type': field('Content-Type') ?? 'text/plain' });
    response.end(output.subarray(end + 4));
  });
}
