import type { CloudRules } from '../cloud-rules.js';
import type { Denial } from '../denial.js';
import { SENSITIVE } from '../secrets/masks.js';

export interface Grant {
  summary: string;
  commands: string[];
}

/** One action, with no wildcard. */
const ONE_ACTION = /^[\w.:/-]+$/;

/** The least that a person has to grant. There is a command only where the error gave all that it needs. */
export function grantSteps({ cloud, principal, action, scope, blockedBy }: Denial, rules: CloudRules): Grant {
  const who = principal ?? "the plan's identity";
  const what = `${action ?? 'a call'}${scope ? ` on ${scope}` : ''}`;
  const inWords = (summary: string): Grant => ({ summary, commands: [] });
  if (blockedBy) return inWords(`${who} was refused ${what} by ${blockedBy}. No grant overrides that: ask its owner.`);
  if (!action) {
    return inWords(
      `${who} was refused ${what}, and the error does not name the permission. Compare its rights with policies/${cloud}, and grant only what is missing.`,
    );
  }
  const permissions = rules.permissions.find((candidate) => candidate.cloud === cloud);
  if (!ONE_ACTION.test(action) || permissions?.isWrite(action, scope))
    return inWords(`${who} was refused ${what}. Do not grant that: a plan only reads. Find what asks for it.`);
  const isWhole = principal !== null && !`${principal} ${scope ?? ''}`.includes(SENSITIVE);
  const commands = (isWhole && permissions?.grantCommands(principal, action, scope)) || [];
  const where = scope ? '' : ' The error names no resource, so narrow it where the action allows.';
  return {
    summary: `Have somebody who may grant it allow ${who} ${what}, and nothing more.${where} If its rights are in code, make the change there.`,
    commands,
  };
}
