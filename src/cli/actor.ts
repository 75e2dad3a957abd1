import { userInfo } from 'node:os';

export function actorOf({ as }: { as?: string }): string {
  return as ?? userInfo().username;
}
