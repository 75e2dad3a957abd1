import { findApprovalConsole } from '../config/lookups.js';
import { isApproval, isSigned, STATED, type Sender } from '../domain/cases/deciders.js';
import { parseApprovals, parseMessage, type Messages } from '../domain/cases/messages.js';
import { splitRequestId } from '../domain/cases/repeats.js';
import { caseUrl } from '../domain/console-paths.js';
import { verifiedSignature, type Message } from '../infra/signatures.js';
import type { Dependencies } from './dependencies.js';

type Needs = Pick<Dependencies, 'config' | 'store'>;

const BAD_SIGNATURE =
  "its signature is not the console's, for this decision. If the console sent it, restart the console, which has another console.key than the store";

/**
 * Leaves out what is malformed. The workflow refuses that, and says what is wrong with it. So this has to accept all
 * that the workflow accepts: an approval that it left out would need no sign-in.
 */
function approvalsIn({ name, payload }: Message): Messages['approve'][] {
  const many = name === 'approveMany' ? parseMessage(name, payload) : undefined;
  const parsed = !many
    ? [parseMessage('approve', splitRequestId(payload).message)]
    : 'payload' in many
      ? parseApprovals(many.payload)
      : [];
  return parsed.flatMap((approval) => ('payload' in approval ? approval.payload : []));
}

async function statedApprover({ config, store }: Needs, message: Message): Promise<Sender> {
  const { environment } = message;
  const approvals = approvalsIn(message);
  const id = approvals[0]?.case;
  if (id === undefined) return STATED;
  const current = await config();
  // Handing orphans over also decides for the environment that receives them.
  const receivers = [...current.environments.keys()].filter((name) =>
    approvals.some(({ into }) => name.toLowerCase() === into?.toLowerCase()),
  );
  for (const name of [environment, ...receivers]) {
    const url = await findApprovalConsole(current, name, store.access);
    if (url === undefined) continue;
    const where = url + caseUrl(environment, id);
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
