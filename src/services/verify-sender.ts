import { findApprovalConsole } from '../config/lookups.js';
import { isApproval, isSigned, STATED, type Sender } from '../domain/cases/deciders.js';
import { caseUrl, environmentUrl } from '../domain/console-paths.js';
import { field, type Json } from '../domain/json.js';
import { verifiedSignature, type Message } from '../infra/signatures.js';
import type { Dependencies } from './dependencies.js';

type Needs = Pick<Dependencies, 'config' | 'store'>;

const BAD_SIGNATURE =
  "its signature is not the console's, for this decision. If the console sent it, restart the console, which has another console.key than the store";

/** It reads the message without validating it, so that no form of an approval can get past the need to sign in. */
async function statedApprover({ config, store }: Needs, { environment, payload }: Message): Promise<Sender> {
  const approvals = [payload as Json, field(payload as Json, 'approvals') ?? []].flat();
  const textsAt = (key: string): string[] =>
    approvals.flatMap((approval) => {
      const value = field(approval, key);
      return typeof value === 'string' ? value.trim() : [];
    });
  const [id, ...others] = textsAt('case');
  const isOneCase = id !== undefined && others.length === 0 && /^[\w-]{1,64}$/.test(id);
  const current = await config();
  // Handing orphans over also decides for the environment that receives them.
  const into = textsAt('into').map((name) => name.toLowerCase());
  const receivers = [...current.environments.keys()].filter((name) => into.includes(name.toLowerCase()));
  for (const name of [environment, ...receivers]) {
    const url = await findApprovalConsole(current, name, store.access);
    if (url === undefined) continue;
    const where = url + (isOneCase ? caseUrl(environment, id) : environmentUrl(environment));
    return { ...STATED, refusal: `${name} takes only approvers who have signed in. Approve at ${where}` };
  }
  return STATED;
}

/** Finds out who sent a message, and whether the current configuration lets that sender decide for the environment. */
export async function verifySender(needs: Needs, message: Message): Promise<Sender> {
  if (!isSigned(message.payload)) return isApproval(message.name) ? statedApprover(needs, message) : STATED;
  const signature = verifiedSignature(await needs.store.consoleKey(), message);
  if (!signature) return { ...STATED, refusal: BAD_SIGNATURE };
  const { signedIn, id, until } = signature;
  return { signedIn, signature: { id, until } };
}
