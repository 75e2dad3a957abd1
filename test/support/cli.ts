import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { packageFile } from '../../src/infra/files/paths.js';

export const CLI = packageFile('dist/cli/main.js');

export const fixture = (name) => packageFile(`test/fixtures/${name}`);

interface RunOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  input?: string | Buffer;
}

export async function execute(binary, args, { cwd, env = process.env, input }: RunOptions = {}) {
  const child = spawn(binary, args, { cwd, env });
  child.stdin.on('error', () => undefined).end(input);
  const [[code], stdout, stderr] = await Promise.all([once(child, 'exit'), text(child.stdout), text(child.stderr)]);
  return { code, stdout, stderr, all: stdout + stderr, json: () => JSON.parse(stdout) };
}

export const driftwarden = (args, options?: RunOptions) => execute(process.execPath, [CLI, ...args], options);

/** A folder that goes when the test file ends. */
export function scratchFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'driftwarden-test-')));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  const write = (name, content, mode = 0o644) => {
    writeFileSync(join(folder, name), content, { mode });
    return join(folder, name);
  };
  return { folder, write };
}
