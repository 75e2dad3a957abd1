import { messageOf, UserError } from '../domain/errors.js';
import { withFlags } from '../report/fields.js';
import { printableText } from '../domain/text.js';
import { formatDuration, SECOND } from '../domain/time.js';
import { painter, printable, type Paint } from '../report/style.js';

export interface CommonOptions {
  config: string;
  /** The console to work through, in place of the configuration. */
  server?: string;
  json?: boolean;
}

export type Renderer<T> = (model: T, paint: Paint, now: number) => string[];

function painterFor(stream: NodeJS.WriteStream): Paint {
  const { FORCE_COLOR } = process.env;
  return painter(
    FORCE_COLOR === undefined ? stream.isTTY && stream.hasColors() : !['0', 'false'].includes(FORCE_COLOR),
  );
}

export function writeLines<T>(stream: NodeJS.WriteStream, model: T, render: Renderer<T>): void {
  stream.write(`${render(printable(model), painterFor(stream), Date.now()).join('\n')}\n`);
}

/** Prints a command's result on standard output: as JSON with `--json`, and otherwise as lines for a person. */
export function print<T>(
  { json }: Pick<CommonOptions, 'json'>,
  model: T,
  render: Renderer<T>,
  toJson: (model: T) => unknown = (same) => same,
): void {
  if (json) process.stdout.write(`${JSON.stringify(toJson(model), null, 2)}\n`);
  else writeLines(process.stdout, model, render);
}

export function printError(message: string): void {
  writeLines(process.stderr, message.split('\n'), (lines, paint) => lines.map((line) => paint('red', line)));
}

export function fail(error: unknown, json: boolean): void {
  const { cause } = (error ?? {}) as { cause?: unknown };
  const message = withFlags(
    error instanceof UserError || !cause ? messageOf(error) : `${messageOf(error)}: ${messageOf(cause)}`,
  );
  printError(message);
  if (!(error instanceof UserError) && process.env.DRIFTWARDEN_DEBUG) console.error(error);
  if (json) process.stdout.write(`${JSON.stringify({ error: { message } }, null, 2)}\n`);
  process.exitCode = 1;
}

/**
 * Shows the current step on standard error. A terminal gets one line that is redrawn; a log gets a line for each step.
 */
export async function withProgress<T>(
  label: string,
  work: (progress: (step: string) => void) => Promise<T>,
): Promise<T> {
  const { stderr } = process;
  const startedAt = Date.now();
  let current = 'waiting for the worker';
  const line = (): string => printableText(`${label}: ${current} (${formatDuration(Date.now() - startedAt)})`);
  const draw = (): void => {
    stderr.write(stderr.isTTY ? `\r\x1b[K${line().slice(0, (stderr.columns || 80) - 1)}` : `${line()}\n`);
  };
  const timer = setInterval(draw, stderr.isTTY ? SECOND : 30 * SECOND);
  try {
    return await work((step) => {
      if (step === current) return;
      current = step;
      draw();
    });
  } finally {
    clearInterval(timer);
    if (stderr.isTTY) stderr.write('\r\x1b[K');
  }
}

/**
 * Aborts on the first Ctrl-C or SIGTERM. A second signal exits at once, and the supervisors still stop their child
 * processes cleanly.
 */
export function interruptSignal(): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.on(name, () => {
      if (controller.signal.aborted) process.exit(130);
      controller.abort(new Error('Interrupted.'));
    });
  }
  return controller.signal;
}
