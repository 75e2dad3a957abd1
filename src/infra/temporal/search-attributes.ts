import { isGrpcServiceError, type Client } from '@temporalio/client';
import { messageOf, UserError } from '../../domain/errors.js';
import { SEARCH_ATTRIBUTES } from '../../workflows/contracts.js';

const INDEXED_TYPES = { KEYWORD: 2, DATETIME: 6 } as const;
const INVALID_ARGUMENT = 3;

/** Asked with a query, because Temporal Cloud closes the operator service to a namespace's own keys. */
async function isRegistered(client: Client, name: string): Promise<boolean> {
  try {
    await client.workflow.count(`${name} IS NOT NULL`);
    return true;
  } catch (error) {
    const { cause } = error as Error;
    if (isGrpcServiceError(cause) && (cause.code as number) === INVALID_ARGUMENT) return false;
    throw new UserError(
      `Temporal's namespace "${client.options.namespace}" cannot be read: ${messageOf(cause ?? error)}`,
    );
  }
}

async function missingSearchAttributes(client: Client): Promise<[string, keyof typeof INDEXED_TYPES][]> {
  const all = Object.entries(SEARCH_ATTRIBUTES);
  const registered = await Promise.all(all.map(([name]) => isRegistered(client, name)));
  return all.filter((_, index) => !registered[index]);
}

/** A workflow that sets an attribute which the namespace lacks cannot go on, so the worker does not start without them. */
export async function ensureSearchAttributes(client: Client): Promise<void> {
  const missing = await missingSearchAttributes(client);
  if (missing.length === 0) return;
  const searchAttributes = Object.fromEntries(missing.map(([name, type]) => [name, INDEXED_TYPES[type]]));
  try {
    await client.connection.operatorService.addSearchAttributes({
      namespace: client.options.namespace,
      searchAttributes,
    });
  } catch (error) {
    if ((await missingSearchAttributes(client)).length === 0) return;
    const wanted = missing.map(([name, type]) => `${name} (${type.toLowerCase()})`).join(', ');
    throw new UserError(
      `The worker could not add its search attributes (${messageOf(error)}). Add them to the namespace: ${wanted}.`,
    );
  }
}
