import { once } from 'node:events';
import { createLogger } from '../../infra/temporal/logger.js';
import { findTemporal } from '../../infra/temporal/target.js';
import { loadConfig } from '../../config/load.js';
import { interruptSignal } from '../interrupt.js';
import { listenAsConsole, type ServeOptions } from '../listening.js';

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
