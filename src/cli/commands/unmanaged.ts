import { setTimeout as sleep } from 'node:timers/promises';
import { UserError } from '../../domain/errors.js';
import { plural } from '../../domain/text.js';
import { HOUR } from '../../domain/time.js';
import { waitForCheck, type Operations } from '../../operator/operations.js';
import type { ScopeView, UnmanagedView } from '../../operator/unmanaged.js';
import { unmanagedLines } from '../../report/unmanaged.js';
import { operate } from '../connect.js';
import { print, printError, withProgress, type CommonOptions } from '../output.js';

/** A complete listing that is younger than this is shown as it is. */
const FRESH_FOR = HOUR;

interface UnmanagedOptions extends CommonOptions {
  refresh?: boolean;
  stored?: boolean;
  all?: boolean;
  import?: string[];
  withdraw?: string[];
  as?: string;
  wait?: boolean;
}

const isFresh = ({ isListed, listedAt }: ScopeView): boolean =>
  isListed && Date.now() - Date.parse(listedAt ?? '') < FRESH_FOR;

async function readLatest(
  operations: Operations,
  name: string | undefined,
  options: UnmanagedOptions,
): Promise<UnmanagedView> {
  const stored = await operations.unmanaged(name);
  const due = stored.environments.filter((view) => options.refresh ?? !(options.stored ?? isFresh(view)));
  const names = due.map(({ environment }) => environment);
  if (names.length === 0) return stored;
  let asked: string[];
  try {
    asked = await operations.requestListing(names);
  } catch (error) {
    // A viewer may not ask, and a worker may be away. The stored listing is still an answer, with its age.
    if (options.refresh || !(error instanceof UserError)) throw error;
    printError(`No new listing was made. ${error.message}`);
    return stored;
  }
  await withProgress('unmanaged', async (progress) => {
    progress('listing');
    while (await operations.isListing(name)) await sleep(operations.pollInterval * 2);
  });
  const latest = await operations.unmanaged(name);
  const before = new Map(due.map(({ environment, listedAt }) => [environment, listedAt]));
  for (const view of latest.environments)
    if (asked.includes(view.environment) && view.listedAt && before.get(view.environment) === view.listedAt)
      view.problems.push("No new listing was made. The worker's log says why.");
  return latest;
}

async function list(operations: Operations, name: string | undefined, options: UnmanagedOptions): Promise<void> {
  const view = await readLatest(operations, name, options);
  const { environments } = view;
  if (environments.length === 0)
    throw new UserError(
      `${name ? `${name} has no` : 'No environment has a'} "scope" that names a place, so there is nothing to list.`,
    );
  const pickable = environments.find(({ unmanaged }) => unmanaged.some(({ taken }) => !taken));
  const next = pickable && `To import some: ${operations.command('unmanaged', pickable.environment, '--import', 'ID')}`;
  print(options, view, (shown, paint, now) => [
    ...unmanagedLines(shown, paint, now, options.all ?? false),
    ...(next ? [next] : []),
  ]);
  const isIncomplete = environments.some(({ problems }) => problems.length);
  process.exitCode = isIncomplete ? 1 : environments.some(({ counts }) => counts.unmanaged) ? 2 : 0;
}

async function pick(operations: Operations, name: string, options: UnmanagedOptions): Promise<void> {
  const withdraw = options.withdraw !== undefined;
  const ids = options.withdraw ?? options.import ?? [];
  const result = await operations.pickImports(name, { ids, withdraw }, await operations.actor(options.as));
  if (!result.accepted) throw new UserError(`Refused: ${result.reason}.`);
  const { nextCheck } = result;
  const check =
    options.wait && nextCheck !== null
      ? await withProgress(name, (progress) => waitForCheck(operations, name, nextCheck, progress))
      : undefined;
  const opens = withdraw ? 'takes them out of their case' : 'opens a case, in which you approve the import';
  print(options, { ...result, check }, (shown, paint) => [
    `${withdraw ? 'Withdrew' : 'Picked'} ${plural(shown.ids.length, 'resource')} in ${name}.`,
    ...shown.problems.map((problem) => paint('yellow', problem)),
    ...(shown.check?.error ? [paint('red', `The check failed: ${shown.check.error.message}`)] : []),
    `${check && !check.error ? 'The check has ended' : `The next check ${opens}`}: ${operations.command('status', name)}`,
  ]);
  if (check?.error) process.exitCode = 1;
}

export function unmanagedCommand(typed: string | undefined, options: UnmanagedOptions): Promise<void> {
  return operate(options, async (operations) => {
    const name = typed === undefined ? undefined : await operations.environmentName(typed);
    if (!options.import && !options.withdraw) return list(operations, name, options);
    if (name === undefined) throw new UserError('Name the environment whose code the resources go into.');
    return pick(operations, name, options);
  });
}
