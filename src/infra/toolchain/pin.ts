import { CheckFailure } from '../../domain/errors.js';
import type { Environment } from '../../ports/environment.js';

/** Throws if the binary at `path` is not the version that the environment pins. */
export function pinWarnings({ engine, version: pinned }: Environment, path: string, version: string): string[] {
  if (pinned === undefined)
    return [`The engine version is not pinned. Set version: "${version}", or that of your pipeline.`];
  if (pinned === version) return [];
  const differs = `The configuration pins ${engine} ${pinned}, but ${path} is ${version}.`;
  throw new CheckFailure('pin', `${differs} Install the pinned version and set "binary", or change "version".`);
}
