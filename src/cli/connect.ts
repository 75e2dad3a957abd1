import type { Operations } from '../operator/operations.js';
import type { CommonOptions } from './output.js';
import type { RemoteOperations } from './remote/remote-operations.js';

export async function connectToConsole(server: string): Promise<RemoteOperations> {
  const { ConsoleClient } = await import('./remote/console-client.js');
  const { RemoteOperations } = await import('./remote/remote-operations.js');
  return new RemoteOperations(new ConsoleClient(server, process.env));
}

/** Runs a command through the console if one is named, and otherwise on Temporal and the store. */
export async function operate(
  { server, config }: CommonOptions,
  work: (operations: Operations) => Promise<void>,
): Promise<void> {
  if (server !== undefined) return work(await connectToConsole(server));
  const { Operator } = await import('../operator/operator.js');
  const { DirectOperations } = await import('../operator/direct-operations.js');
  return Operator.use(config, (operator) => work(new DirectOperations(operator)));
}
