import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { loadConfig } from '../../config/load.js';
import { findTaskQueue, listTaskQueues } from '../../config/lookups.js';
import type { Config } from '../../config/schema.js';
import { messageOf, UserError } from '../../domain/errors.js';
import { unique } from '../../domain/lists.js';
import { listSome, plural } from '../../domain/text.js';
import { ensureDataFolder } from '../../infra/files/paths.js';
import { startLocalServer, type LocalServer } from '../../infra/temporal/local-server.js';
import { createLogger } from '../../infra/temporal/logger.js';
import { findTemporal } from '../../infra/temporal/target.js';
import { runWorker } from '../../worker.js';
import { interruptSignal } from '../output.js';
import { listenAsConsole, parsePort, type ServeOptions } from './console.js';

async function serveHealth(port: number, host: string | undefined, isReady: () => boolean): Promise<Server> {
  const server = createServer(({ url }, response) => {
    const [status, body] = url !== '/healthz' ? [404, 'not found'] : isReady() ? [200, 'ok'] : [503, 'not ready'];
    response.writeHead(status, { 'content-type': 'text/plain', connection: 'close' }).end(`${body}\n`);
  });
  await once(server.listen(port, host), 'listening').catch((error: unknown) => {
    throw new UserError(`Port ${port} cannot be used: ${messageOf(error)}`);
  });
  return server;
}

async function serve(options: ServeOptions, isAllInOne: boolean): Promise<void> {
  const config = await loadConfig(options.config);
  const known = listTaskQueues(config);
  const queues = unique(options.queue ?? (isAllInOne ? known : [config.taskQueue]));
  const unknownQueue = queues.find((queue) => !known.includes(queue));
  if (unknownQueue !== undefined)
    throw new UserError(
      `The configuration has no task queue "${unknownQueue}". Its task queues are ${listSome(known, known.length, 10)}.`,
    );
  const logger = createLogger(options.json ? 'json' : 'text');
  const announce = (message: string): void => {
    logger.info(message);
  };
  const signal = interruptSignal();
  let ready = false;
  const isReady = (): boolean => ready && !signal.aborted;
  const port = parsePort(options);
  const site = isAllInOne ? await listenAsConsole(config, options, logger, isReady) : undefined;
  const health = isAllInOne || port === undefined ? undefined : await serveHealth(port, options.host, isReady);
  let local: LocalServer | undefined;
  try {
    await ensureDataFolder(config.dataFolder);
    const found = await findTemporal(config.dataFolder);
    if (isAllInOne && found.from !== 'settings') local = await startLocalServer(config.dataFolder, announce, signal);
    const target = local?.target ?? found;
    local?.ended.catch((error: unknown) => {
      logger.error(messageOf(error));
      // The worker cannot finish shutting down without a server. The supervisors interrupt any process that it started.
      process.exit(1);
    });
    signal.addEventListener('abort', () => {
      announce('Stopping. A running plan is interrupted once, so that it releases its lock.');
    });
    await site?.open(target);
    const onReady = (now: Config): void => {
      ready = true;
      const served = [...now.environments.keys()].filter((name) => queues.includes(findTaskQueue(now, name)));
      announce(
        `Ready: watching ${plural(served.length, 'environment')}. Temporal is at ${target.options.address}${local ? `, and its UI at ${local.ui}` : ''}`,
      );
    };
    await runWorker({ config, queues, newStore: options.newStore ?? false, target, logger, signal, onReady });
  } finally {
    health?.close();
    await site?.close();
    await local?.stop();
  }
}

export const upCommand = (options: ServeOptions): Promise<void> => serve(options, true);

export const workerCommand = (options: ServeOptions): Promise<void> => serve(options, false);
