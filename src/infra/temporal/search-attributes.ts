import { isGrpcServiceError, type Client } from '@temporalio/client';
import { messageOf, UserError } from '../../domain/errors.js';
import { OWNERS_ATTRIBUTE, SEARCH_ATTRIBUTES } from '../../workflows/contracts.js';

const INDEXED_TYPES = { KEYWORD: 2, DATETIME: 6, KEYWORD_LIST: 7 } as const;
const INVALID_ARGUMENT = 3;

/** This asks with a query, because Temporal Cloud does not let a namespace's own keys use the operator service. */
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

interface Attribute {
  name: string;
  type: keyof typeof INDEXED_TYPES;
}

async function missingAmong(client: Client, attributes: Attribute[]): Promise<Attribute[]> {
  const registered = await Promise.all(attributes.map(({ name }) => isRegistered(client, name)));
  return attributes.filter((_, index) => !registered[index]);
}

/** Adds the attributes that the namespace lacks. If that fails, it returns why, and what a person has to add. */
async function register(client: Client, attributes: Attribute[]): Promise<string | undefined> {
  const missing = await missingAmong(client, attributes);
  if (missing.length === 0) return undefined;
  const searchAttributes = Object.fromEntries(missing.map(({ name, type }) => [name, INDEXED_TYPES[type]]));
  try {
    await client.connection.operatorService.addSearchAttributes({
      namespace: client.options.namespace,
      searchAttributes,
    });
    return undefined;
  } catch (error) {
    // Another worker may have added them at the same moment.
    if ((await missingAmong(client, attributes)).length === 0) return undefined;
    const wanted = missing.map(({ name, type }) => `${name} (${type.toLowerCase().replace('_', ' ')})`).join(', ');
    return `The worker could not add its search attributes (${messageOf(error)}). Add them to the namespace: ${wanted}.`;
  }
}

/**
 * A workflow that sets an attribute which the namespace lacks cannot go on, so the worker does not start without these.
 */
export async function ensureSearchAttributes(client: Client): Promise<void> {
  const problem = await register(
    client,
    Object.entries(SEARCH_ATTRIBUTES).map(([name, type]) => ({ name, type })),
  );
  if (problem) throw new UserError(problem);
}

/**
 * Whether the namespace has the list of owners. It is optional, so that a worker with no right to add it still starts.
 */
export async function tryOwnersAttribute(client: Client, warn: (message: string) => void): Promise<boolean> {
  const problem = await register(client, [OWNERS_ATTRIBUTE]);
  if (problem)
    warn(`${problem} Then restart the worker. Until then, a search finds only the owner of the most urgent case.`);
  return problem === undefined;
}
