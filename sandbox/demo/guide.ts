import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline/promises';
import { promisify } from 'node:util';
import { shellQuote } from '../../src/domain/text.js';
import { packageFile } from '../../src/infra/files/paths.js';
import type { OperatorStatus } from '../../src/operator/status.js';
import { painter } from '../../src/report/style.js';
import type { Machine } from '../machine.js';

export const CLI = packageFile('dist/cli/main.js');

const paint = painter(process.stdout.isTTY && process.stdout.hasColors());

/** Talks to the newcomer, and runs the real CLI in front of them. With no terminal, it takes every default. */
export class Guide {
  readonly interactive = process.stdin.isTTY && process.stdout.isTTY;
  private steps = 0;

  constructor(
    private readonly machine: Machine,
    private readonly stop: AbortController,
  ) {}

  step(title: string, ...lines: string[]): void {
    this.stop.signal.throwIfAborted();
    this.steps += 1;
    console.log(['', paint(['bold', 'magenta'], `${this.steps}. ${title}`), ...lines].join('\n'));
  }

  say(line: string): void {
    console.log(line);
  }

  link(text: string, url: string): void {
    console.log(`${text} ${paint(['bold', 'cyan'], url)}`);
  }

  async ask(question: string, fallback = ''): Promise<string> {
    if (!this.interactive) return fallback;
    const prompt = createInterface({ input: process.stdin, output: process.stdout });
    const interrupt = (): void => {
      this.stop.abort();
    };
    prompt.on('SIGINT', interrupt).on('close', interrupt);
    try {
      const answer = await prompt.question(`\n${paint('bold', question)}${fallback && ` [${fallback}]`} `, {
        signal: this.stop.signal,
      });
      return answer.trim() || fallback;
    } finally {
      prompt.off('close', interrupt).close();
    }
  }

  /** Runs a command in front of the newcomer, and returns its exit code. */
  async run(...args: string[]): Promise<number> {
    console.log(`\n${paint('cyan', `$ driftwarden ${args.map(shellQuote).join(' ')}`)}`);
    const { folder: cwd, env } = this.machine;
    const { TERM, COLORTERM, NO_COLOR, FORCE_COLOR } = process.env;
    const options = { cwd, env: { ...env, TERM, COLORTERM, NO_COLOR, FORCE_COLOR }, signal: this.stop.signal };
    const [code] = (await once(
      spawn(process.execPath, [CLI, ...args], { ...options, stdio: ['ignore', 'inherit', 'inherit'] }),
      'exit',
    )) as [number];
    this.stop.signal.throwIfAborted();
    return code;
  }

  /** Runs a command without showing it, and returns its standard output. */
  async quietly(...args: string[]): Promise<string> {
    const { folder: cwd, env } = this.machine;
    return (await promisify(execFile)(process.execPath, [CLI, ...args], { cwd, env, signal: this.stop.signal })).stdout;
  }

  async status(): Promise<OperatorStatus> {
    return JSON.parse(await this.quietly('status', 'prod', '--json')) as OperatorStatus;
  }
}
