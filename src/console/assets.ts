import { readdir, readFile } from 'node:fs/promises';
import { extname, join } from 'node:path';
import { Hono } from 'hono';
import { etag } from 'hono/etag';
import { packageFile } from '../infra/files/package-files.js';

const TYPES: Record<string, string> = {
  '.css': 'text/css; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.svg': 'image/svg+xml',
  '.woff2': 'font/woff2',
};

/** One route for each file, so that no request ever names a path on the disk. */
export async function assetRoutes(): Promise<Hono> {
  const folder = packageFile('dist/console/assets');
  const routes = new Hono();
  routes.use(etag());
  for (const name of await readdir(folder)) {
    const type = TYPES[extname(name)];
    if (type === undefined) continue;
    const content = new Uint8Array(await readFile(join(folder, name)));
    const caching = name.endsWith('.woff2') ? 'max-age=604800' : 'no-cache';
    routes.get(`/${name}`, (c) => c.body(content, 200, { 'content-type': type, 'cache-control': caching }));
  }
  return routes;
}
