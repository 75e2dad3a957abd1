// Keeps a copy of a signal, a form or a signed message from being carried out a second time.
import { isObject, type Json } from '../json.js';
import { HOUR, later, type Instant } from '../time.js';
import type { Sender } from './deciders.js';
import type { MessageName } from './messages.js';
import type { EnvironmentState, SeenSignal } from './state.js';

const MOST_REMEMBERED = 100;

/**
 * A late copy of one of these signals would undo what was decided since, or explain something that its sender never
 * saw.
 */
const GUARDED: MessageName[] = ['approve', 'approveMany', 'reject', 'assign', 'note', 'accept', 'pause'];

/** FNV-1a, since a workflow has no crypto. At worst, a collision causes a visible refusal. */
export function fingerprint(text: string): bigint {
  let hash = 0xcbf29ce484222325n;
  for (let index = 0; index < text.length; index++)
    hash = BigInt.asUintN(64, (hash ^ BigInt(text.charCodeAt(index))) * 0x100000001b3n);
  return hash;
}

/** Carries out a signal unless the very same signal has already been carried out. Returns why it is refused. */
export function unlessRepeated(
  state: EnvironmentState,
  { name, payload, at }: { name: MessageName; payload: object; at: Instant },
  carryOut: () => string | undefined,
): string | undefined {
  if (!GUARDED.includes(name)) return carryOut();
  const print = fingerprint(name + JSON.stringify(payload)).toString(36);
  const seen = state.seenSignals;
  const first = seen.find((signal) => signal.print === print);
  if (first) return `this signal was already carried out at ${first.at}; to decide the same again, word it differently`;
  const refusal = carryOut();
  if (refusal === undefined) state.seenSignals = [...seen, { print, at }].slice(-MOST_REMEMBERED);
  return refusal;
}

/** After this long, the same words from the same person are taken to be meant again. */
const REQUEST_REMEMBERED_FOR = HOUR;
const REQUEST_ID = /^[\w-]{1,64}$/;

/** The console gives every copy of a form the same `requestId`. Like a signature, it is no field of the message. */
export function splitRequestId(input: unknown): { requestId?: string; message: unknown } {
  const given = input as Json;
  if (!isObject(given)) return { message: input };
  const { requestId, ...message } = given;
  return typeof requestId === 'string' && REQUEST_ID.test(requestId) ? { requestId, message } : { message: input };
}

const recentRequests = ({ seenRequests = [] }: EnvironmentState, now: Instant): SeenSignal[] =>
  seenRequests.filter(({ at }) => later(at, REQUEST_REMEMBERED_FOR) > now);

export const wasCarriedOut = (state: EnvironmentState, requestId: string | undefined, now: Instant): boolean =>
  recentRequests(state, now).some(({ print }) => print === requestId);

export function rememberRequest(state: EnvironmentState, requestId: string, now: Instant): void {
  state.seenRequests = [...recentRequests(state, now), { print: requestId, at: now }].slice(-MOST_REMEMBERED);
}

/**
 * Whoever can read a history can copy a signed message from it. So a signature can be used once, even if that message
 * was refused.
 */
export function spendSignature(state: EnvironmentState, { signature }: Sender, now: Instant): string | undefined {
  if (!signature) return undefined;
  if (signature.until <= now)
    return `its signature expired at ${signature.until}, before a worker took it. Decide again. If the console has just sent it, set that machine's clock`;
  const used = state.usedSignatures.filter(({ until }) => until > now);
  if (used.some(({ id }) => id === signature.id)) return 'its signature has been used; decide again in the console';
  state.usedSignatures = [...used, signature];
  return undefined;
}
