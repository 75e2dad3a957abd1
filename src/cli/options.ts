import { userInfo } from 'node:os';
import { UserError } from '../domain/errors.js';

export function actorName({ as }: { as?: string }): string {
  return as ?? userInfo().username;
}

export interface OverrideOptions {
  set?: string[];
  reason?: string;
  as?: string;
}

/** Splits each `--set NAME=VALUE`. The values stay text until the template gives their types. */
export function parseSettings({ set = [], reason }: OverrideOptions): { name: string; value: string }[] {
  if (set.length && !reason?.trim()) throw new UserError('--set needs --reason.');
  return set.map((setting) => {
    const [, name, value] = /^\s*(\w+)\s*=(.*)$/s.exec(setting) ?? [];
    if (name === undefined || value === undefined) throw new UserError('--set takes NAME=VALUE.');
    return { name, value };
  });
}
