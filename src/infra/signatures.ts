import { createHmac, randomUUID, timingSafeEqual } from 'node:crypto';
import { withoutSignature, type Signature, type SignedIn } from '../domain/cases/deciders.js';
import { field, isObject, type Json } from '../domain/json.js';
import { instant, MINUTE } from '../domain/time.js';

/** How long a signature is valid: longer than a sender waits for an answer, with room for clocks that differ. */
const GOOD_FOR = 10 * MINUTE;

export interface Message {
  environment: string;
  name: string;
  payload: unknown;
}

function computeMac(key: Buffer, { environment, name, payload }: Message, claims: object): string {
  const signed = ['decision', environment, name, withoutSignature(payload), claims];
  return createHmac('sha256', key).update(JSON.stringify(signed)).digest('base64url');
}

/** The signature covers the sender, the environment, the message's name and every field. */
export function sign(key: Buffer, message: Message, signedIn: SignedIn, now = Date.now()): Signature {
  const claims = { signedIn, id: randomUUID(), until: instant(now + GOOD_FOR) };
  return { ...claims, mac: computeMac(key, message, claims) };
}

/** The payload's signature, if a holder of the key made it for this message. The workflow refuses a second use. */
export function verifiedSignature(key: Buffer, message: Message): Signature | undefined {
  const signature = field(message.payload as Json, 'signature');
  if (!isObject(signature) || typeof signature.mac !== 'string') return undefined;
  const { mac, ...claims } = signature;
  const given = Buffer.from(mac);
  const wanted = Buffer.from(computeMac(key, message, claims));
  return given.length === wanted.length && timingSafeEqual(given, wanted)
    ? (signature as unknown as Signature)
    : undefined;
}
