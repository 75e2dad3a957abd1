// Every git host takes its token in the same ways.
import { z } from 'zod';
import { UserError } from '../../domain/errors.js';
import { decode, MEBIBYTE, readUserFile } from '../files/read.js';
import { flag, text, tokenVariable } from '../settings/values.js';

export interface TokenSettings {
  tokenEnv: string;
  /** If it is set, the variable is not read. */
  tokenFile?: string;
  /** Whether git fetches and pushes with the token too. */
  useForGit?: boolean;
}

/** The path of a file that holds a secret. Errors name the path, so a secret that was pasted in its place is refused. */
export const secretFile = text.refine(
  (path) => !/\n|^(?=.*[A-Z\d])[\w-]{24,}$|^[\w-]{20,}(?:\.[\w-]+){2}$/.test(path),
  'must be the path of a file, and not what the file holds',
);

/** The keys for the token, to spread into a host's settings. */
export function tokenKeys(usualVariable: string): {
  tokenEnv: z.ZodDefault<z.ZodString>;
  tokenFile: z.ZodOptional<typeof secretFile>;
  useForGit: z.ZodOptional<typeof flag>;
} {
  return {
    tokenEnv: tokenVariable.default(usualVariable),
    tokenFile: secretFile.optional(),
    useForGit: flag.optional(),
  };
}

/** Whose rights a refusal is about, and what to do if the host does not know them. */
export interface Holder {
  /** As in "the token in X". */
  name: string;
  renewal: string;
}

export function tokenHolder({ tokenEnv, tokenFile }: TokenSettings): Holder {
  return {
    name: `the token in ${tokenFile ?? tokenEnv}`,
    renewal: tokenFile ? 'Replace it.' : 'Replace it, and restart the worker.',
  };
}

/** A file is read each time, so that whatever renews it needs no restart of the worker. */
export async function readSecret(
  variable: string,
  file: string | undefined,
  parentEnv: NodeJS.ProcessEnv,
): Promise<string> {
  return (file ? decode(await readUserFile(file, MEBIBYTE)) : (parentEnv[variable] ?? '')).trim();
}

export async function readToken({ tokenEnv, tokenFile }: TokenSettings, parentEnv: NodeJS.ProcessEnv): Promise<string> {
  const token = await readSecret(tokenEnv, tokenFile, parentEnv);
  if (/^[!-~]+$/.test(token)) return token;
  if (token) throw new UserError(`${tokenFile ?? tokenEnv} holds more than a token. Leave only the token in it.`);
  if (tokenFile) throw new UserError(`${tokenFile} is empty. Put the git host's token in it.`);
  throw new UserError(`${tokenEnv} is not set. Start the worker with the git host's token in it.`);
}
