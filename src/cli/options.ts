import { userInfo } from 'node:os';
import { UserError } from '../domain/errors.js';
import { parseSetting } from '../domain/findings/parameters.js';

export function actorName({ as }: { as?: string }): string {
  return as ?? userInfo().username;
}

/** The accounts that images, clouds and CI runners come with. */
const SHARED_ACCOUNTS =
  /^(?:root|admin|administrator|user|ubuntu|debian|centos|ec2-user|ssm-user|cloudshell-user|azureuser|vagrant|node|vscode|codespace|runner|vsts|gitlab-runner|jenkins|driftwarden)$/i;

/** Whether `actor` is only the name of an account that anybody on this machine may be using. */
export const isSharedAccount = (actor: string, { as }: { as?: string }): boolean =>
  as === undefined && SHARED_ACCOUNTS.test(actor) && actor === userInfo().username;

export interface OverrideOptions {
  set?: string[];
  reason?: string;
  as?: string;
}

/** Splits each `--set NAME=VALUE`. The values stay text until the template gives their types. */
export function parseSettings({ set = [], reason }: OverrideOptions): { name: string; value: string }[] {
  if (set.length && !reason?.trim()) throw new UserError('--set needs --reason.');
  return set.map((text) => {
    const setting = parseSetting(text);
    if (!setting) throw new UserError('--set takes NAME=VALUE.');
    return setting;
  });
}
