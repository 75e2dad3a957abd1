import { realpath } from 'node:fs/promises';
import { CLOUD_RULES } from '../modules/clouds/index.js';
import { CODE_FILE, filesIn, modulesCalledFrom } from '../modules/engines/terraform/code/module-files.js';
import { ignoredChangesIn } from '../modules/engines/terraform/code/ignored-changes.js';
import { UserError } from '../domain/errors.js';
import { expiredIgnores } from '../domain/fixes/ignored-changes.js';
import { ignoresCheck, withGap, type GuardCheck } from '../domain/guard.js';
import { listSome } from '../domain/text.js';
import { instant } from '../domain/time.js';

async function codeFilesIn(folder: string, flag: string): Promise<string[]> {
  return filesIn(folder, CODE_FILE).catch(() => {
    throw new UserError(`${flag} ${folder} is not a folder that can be read.`);
  });
}

/** A plan's JSON has no `lifecycle`, so this reads the root's code. With no `base`, every entry counts as new. */
export async function checkCode(
  code: string,
  base: string | undefined,
): Promise<{ check: GuardCheck; warnings: string[] }> {
  if ((await codeFilesIn(code, '--code')).length === 0)
    throw new UserError(`--code ${code} has no Terraform files. Give the folder of the root that was planned.`);
  if (base !== undefined) await codeFilesIn(base, '--base');
  if (base !== undefined && (await realpath(base)) === (await realpath(code)))
    throw new UserError(
      '--base is the same folder as --code, so nothing could be new. Give a checkout of the earlier commit.',
    );
  const modules = await modulesCalledFrom(code);
  const after = await ignoredChangesIn(code, modules);
  const before = base === undefined ? [] : await ignoredChangesIn(base, await modulesCalledFrom(base));
  const unread = modules.filter(({ folder }) => folder === undefined).map(({ prefix }) => prefix.slice(0, -1));
  const now = instant(Date.now());
  const check = ignoresCheck(before, after, now, CLOUD_RULES);
  return {
    check: withGap(check, unread.length ? `not read, being from elsewhere: ${listSome(unread)}` : undefined),
    warnings: expiredIgnores(after, now),
  };
}
