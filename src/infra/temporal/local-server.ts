import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import getPort from 'get-port';
import which from 'which';
import { UserError } from '../../domain/errors.js';
import { MINUTE, SECOND } from '../../domain/time.js';
import { untilFree } from '../files/locks.js';
import { TEMPORAL } from '../process/allowlist.js';
import { childEnvironment } from '../process/environment.js';
import { runSupervised } from '../process/run.js';
import { install, TEMPORAL_CLI } from '../toolchain/conda.js';
import {
  connect,
  localAddressFile,
  localTarget,
  readLocalAddress,
  type LocalAddress,
  type TemporalTarget,
} from './target.js';

/** Long enough for the server of an `up` that was killed to stop, or for its lock to go stale. */
const PREDECESSOR_WAIT = 18 * SECOND;
const START_WAIT = MINUTE;
const MOST_QUICK_EXITS = 3;

export interface LocalServer {
  target: TemporalTarget;
  ui: string;
  /** Rejects if the server cannot be kept running. */
  ended: Promise<void>;
  stop(): Promise<void>;
}

/** The same ports as last time, if they are free, so that bookmarks and pasted commands go on working. */
async function chooseAddress(dataFolder: string): Promise<LocalAddress> {
  const last = await readLocalAddress(dataFolder);
  const host = '127.0.0.1';
  return { port: await getPort({ host, port: last?.port }), uiPort: await getPort({ host, port: last?.uiPort }) };
}

async function untilReady(target: TemporalTarget, signal: AbortSignal): Promise<void> {
  for (const giveUpAt = Date.now() + START_WAIT; ;) {
    try {
      const client = await connect(target, 500);
      await client.workflowService
        .describeNamespace({ namespace: target.namespace })
        .finally(() => client.connection.close());
      return;
    } catch (error) {
      if (Date.now() > giveUpAt) throw error;
      await sleep(200, undefined, { signal });
    }
  }
}

/** Temporal's development server, on loopback, with its database in the data folder. It ends with this process. */
export async function startLocalServer(
  dataFolder: string,
  announce: (message: string) => void,
  signal: AbortSignal,
): Promise<LocalServer> {
  const binary =
    (await which('temporal', { nothrow: true })) ??
    join(await install(TEMPORAL_CLI, announce, signal).catch(suggestOtherServers), 'bin', 'temporal');
  const lease = join(dataFolder, 'temporal');
  await untilFree(lease, AbortSignal.timeout(PREDECESSOR_WAIT)).catch(() => {
    throw new UserError(`Another "driftwarden up" is running with ${dataFolder}. Stop it first.`);
  });

  const address = await chooseAddress(dataFolder);
  const flags = [
    '--ip=127.0.0.1',
    `--port=${address.port}`,
    `--ui-port=${address.uiPort}`,
    `--db-filename=${join(dataFolder, 'temporal.db')}`,
    '--log-level=error',
  ];
  const files = { stdoutFile: join(dataFolder, 'temporal.out'), stderrFile: join(dataFolder, 'temporal.log') };
  const stopping = new AbortController();

  async function keepRunning(): Promise<void> {
    const options = { env: childEnvironment(process.env), signal: stopping.signal, lease, ...files };
    for (let quickExits = 0; quickExits < MOST_QUICK_EXITS;) {
      const startedAt = Date.now();
      const exitCode = await runSupervised(
        { program: TEMPORAL, binary, subcommand: 'server start-dev', flags },
        options,
      );
      quickExits = Date.now() - startedAt < MINUTE ? quickExits + 1 : 0;
      announce(`The local Temporal server exited with ${exitCode}; starting it again`);
    }
    throw new UserError(
      `The local Temporal server keeps exiting:\n${(await readFile(files.stderrFile, 'utf8')).slice(-1000)}`,
    );
  }
  const ended = keepRunning().catch((error: unknown) => {
    if (!stopping.signal.aborted) throw error;
  });
  const stop = async (): Promise<void> => {
    stopping.abort();
    await ended.catch(() => undefined);
  };

  const target = localTarget(address);
  await Promise.race([untilReady(target, AbortSignal.any([signal, stopping.signal])), ended]).catch(
    async (error: unknown) => {
      await stop();
      throw error;
    },
  );
  await writeFile(localAddressFile(dataFolder), JSON.stringify(address));
  return { target, ui: `http://127.0.0.1:${address.uiPort}`, ended, stop };
}

function suggestOtherServers(error: unknown): never {
  if (!(error instanceof UserError)) throw error;
  throw new UserError(
    `${error.message}\nOr put the "temporal" CLI on PATH, or set TEMPORAL_ADDRESS to a server that you run.`,
  );
}
