import { once } from 'node:events';
import { loadConfig } from '../../config/load.js';
import type { Config } from '../../config/schema.js';
import type { ConsoleServer } from '../../console/server.js';
import type { Log } from '../../console/services.js';
import { UserError } from '../../domain/errors.js';
import { createLogger } from '../../infra/temporal/logger.js';
import { findTemporal } from '../../infra/temporal/target.js';
import { interruptSignal, type CommonOptions } from '../output.js';

export interface ServeOptions extends CommonOptions {
  port?: string;
  host?: string;
  queue?: string[];
  newStore?: boolean;
}

export function parsePort({ port }: ServeOptions): number | undefined {
  if (port === undefined) return undefined;
  if (!/^\d+$/.test(port) || Number(port) > 65535) throw new UserError('--port takes a number up to 65535.');
  return Number(port);
}

/** The console's code is imported here, so that the `worker` command never loads it. */
export async function listenAsConsole(
  config: Config,
  options: ServeOptions,
  log: Log,
  isReady: () => boolean,
): Promise<ConsoleServer> {
  const { ConsoleServer } = await import('../../console/server.js');
  const stated = process.env.DRIFTWARDEN_ACTOR?.trim();
  const usualName = stated === '' ? undefined : stated;
  return ConsoleServer.listen({ config, host: options.host ?? '', port: parsePort(options), log, isReady, usualName });
}

export async function consoleCommand(options: ServeOptions): Promise<void> {
  const config = await loadConfig(options.config);
  const signal = interruptSignal();
  const site = await listenAsConsole(
    config,
    options,
    createLogger(options.json ? 'json' : 'text'),
    () => !signal.aborted,
  );
  try {
    await site.open(await findTemporal(config.dataFolder));
    if (!signal.aborted) await once(signal, 'abort');
  } finally {
    await site.close();
  }
}
