import { field, isObject, type Json } from '../json.js';
import type { Instant } from '../time.js';

/** A person's identity at the sign-in provider. Unlike a name, it is the same in the browser and in an access token. */
export interface SignedIn {
  issuer: string;
  subject: string;
  /** False for an access token that is not known to stand for a person. */
  isPerson: boolean;
}

/** Who made a decision. */
export interface Decider {
  actor: string;
  /** Null if the name was merely stated. Absent from a record that does not say. */
  signedIn?: SignedIn | null;
}

export type Assurance = 'signed in' | 'token' | 'stated';

export function assuranceOf({ signedIn }: Pick<Decider, 'signedIn'>): Assurance | undefined {
  if (signedIn === undefined) return undefined;
  return signedIn === null ? 'stated' : signedIn.isPerson ? 'signed in' : 'token';
}

/** The name, and whether it was signed in, came from a token or was merely stated. */
export function deciderText(decider: Decider): string {
  const assurance = assuranceOf(decider);
  return assurance ? `${decider.actor} (${assurance})` : decider.actor;
}

/** Such as " by ada (stated)". It is empty for a record that has no actor. */
export function byline(word: string, { actor, signedIn }: Partial<Decider>): string {
  return actor ? ` ${word} ${deciderText({ actor, signedIn })}` : '';
}

export const isProgram = ({ signedIn }: Decider): boolean => signedIn?.isPerson === false;

/** What one person may be called where nobody signs in: `bob` is likely to be `bob@example.com`. */
function aliasesOf({ actor, signedIn }: Decider): string[] {
  const names = signedIn ? [actor, actor.replace(/@.*/, ''), signedIn.subject] : [actor];
  return names.map((name) => name.toLowerCase());
}

/**
 * Within one issuer, the subject tells people apart unless they share an e-mail address. Otherwise only the names can
 * be compared.
 */
export function maybeSamePerson(decider: Decider, other: Decider): boolean {
  const name = decider.actor.toLowerCase();
  const otherName = other.actor.toLowerCase();
  if (decider.signedIn && decider.signedIn.issuer === other.signedIn?.issuer)
    return decider.signedIn.subject === other.signedIn.subject || (name === otherName && name.includes('@'));
  return aliasesOf(decider).includes(otherName) || aliasesOf(other).includes(name);
}

/** Why `second` cannot be the other of the two people that a destroy takes. */
export function pairRefusal(first: Decider, second: Decider): string | undefined {
  if (isProgram(second))
    return `a destroy takes two people, and the token of ${second.actor} is not known to stand for one. If it is your own, sign in to the console once`;
  if (isProgram(first))
    return `a destroy takes two people, and the first approval came from the token of ${first.actor}. Approve the path yourself with no destroy named; somebody else then names each`;
  return maybeSamePerson(first, second)
    ? `${first.actor} gave the first approval; a destroy needs somebody else for the second`
    : undefined;
}

/** The console's proof that somebody who had signed in sent this very message. It travels as the field `signature`. */
export interface Signature {
  signedIn: SignedIn;
  /** A signature can be used once, and only before `until`. */
  id: string;
  until: Instant;
  mac: string;
}

/** What a worker has verified about a message's sender. Nothing that a payload claims is taken on trust. */
export interface Sender {
  signedIn?: SignedIn | null;
  /** The signature that was verified, if the message had one. */
  signature?: Pick<Signature, 'id' | 'until'>;
  /** Why the message is not taken from this sender. */
  refusal?: string;
  /** The message is in a history from before senders were verified, and is replayed by the rules of that day. */
  isUnverified?: true;
}

export const STATED: Sender = { signedIn: null };

export const isSigned = (input: unknown): boolean => field(input as Json, 'signature') !== undefined;

export function withoutSignature(input: unknown): unknown {
  const given = input as Json;
  return isObject(given) ? Object.fromEntries(Object.entries(given).filter(([key]) => key !== 'signature')) : input;
}

export const isApproval = (name: string): boolean => name === 'approve' || name === 'approveMany';

/** Verifying these messages takes an activity, because a workflow has neither the key nor the configuration. */
export const needsVerifying = (name: string, input: unknown): boolean => isApproval(name) || isSigned(input);
