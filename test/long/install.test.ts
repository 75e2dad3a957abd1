import { cpSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Supervised, until } from '../../sandbox/processes.js';
import { Repository } from '../../sandbox/repository.js';
import { packageFile } from '../../src/infra/files/paths.js';
import { execute } from '../support/cli.js';
import { consoleOf, Visitor } from '../support/http.js';
import { data, localBackend } from '../support/roots.js';
import { useStack } from '../support/stack.js';

let source;
// A copy, since packing may rebuild dist/ and other tests are running from it.
const stack = useStack(async () => {
  source = new Repository(stack.machine, 'source');
  const { stdout } = await execute('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    cwd: packageFile('.'),
  });
  const deleted = (await execute('git', ['ls-files', '-z', '--deleted'], { cwd: packageFile('.') })).stdout.split('\0');
  for (const file of stdout.split('\0').filter((name) => !deleted.includes(name)))
    cpSync(packageFile(file), join(source.folder, file));
  source.commit({});
});

async function npm(cwd, ...args) {
  const result = await execute('npm', [...args, '--prefer-offline', '--no-audit', '--no-fund'], { cwd });
  if (result.code !== 0) throw new Error(result.all);
  return result.stdout.trim().split('\n').at(-1);
}

/** It packs the build that is here, to save making another. */
async function packed() {
  cpSync(packageFile('dist'), join(source.folder, 'dist'), { recursive: true });
  // npm 10 builds all the same.
  symlinkSync(packageFile('node_modules'), join(source.folder, 'node_modules'));
  return join(source.folder, await npm(source.folder, 'pack', '--silent', '--ignore-scripts'));
}

test.each([
  ['npm pack', 'from-pack', packed],
  ['a git URL', 'from-git', async () => `git+file://${source.folder}`],
])("installed from %s, it checks a user's own repository", async (_, name, spec) => {
  // One project for both, so that the second finds the dependencies in place.
  const home = join(stack.folder, 'home');
  rmSync(join(home, 'node_modules/driftwarden'), { recursive: true, force: true });
  mkdirSync(home, { recursive: true });
  writeFileSync(join(home, 'package.json'), '{}');
  await npm(home, 'install', await spec());
  const bin = join(home, 'node_modules/.bin/driftwarden');

  const { folder: cwd } = stack.repository(name, { 'main.tf': localBackend(stack, name) + data('a', 1) });
  const options = { cwd, env: stack.machine.env };
  expect((await execute(bin, ['init'], options)).code).toBe(0);
  const up = new Supervised([bin, 'up'], { folder: stack.folder, ...options });
  await until('up', () => !up.isRunning || up.output.includes('Ready'));
  const checked = await execute(bin, ['check', name, '--wait'], options);
  expect(checked).toMatchObject({ code: 2, stdout: expect.stringContaining('terraform_data.a') });
  const pages = await new Visitor(consoleOf(up.output)).crawl('/assets/console.js', '/assets/inter.woff2');
  expect([...pages.values()].filter(({ status }) => status !== 200)).toEqual([]);
  expect(await up.stop()).toBe(0);
});
