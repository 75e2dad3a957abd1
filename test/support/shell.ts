import { mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { shellCommand } from '../../src/domain/text.js';
import { CLI, execute } from './cli.js';

/** A person's terminal or a pipeline's runner: the built CLI is on PATH, and so is each script in `programs`. */
export function terminalOf({ folder, machine }, programs: Record<string, string> = {}) {
  const bin = join(folder, 'terminal');
  mkdirSync(bin, { recursive: true });
  const all = { driftwarden: `exec ${shellCommand(process.execPath, CLI)} "$@"`, ...programs };
  for (const [name, script] of Object.entries(all))
    writeFileSync(join(bin, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return { bin, env: { ...machine.env, PATH: bin + delimiter + machine.env.PATH } };
}

/** Runs printed commands as somebody who pastes them all at once would: a line that fails does not stop the next. */
export const paste = (commands, options) => execute('sh', ['-c', commands.join('\n')], options);
