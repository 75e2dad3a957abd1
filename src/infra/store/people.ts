import { createHash } from 'node:crypto';
import type { SignedIn } from '../../domain/cases/deciders.js';
import type { Documents } from './documents.js';

type Id = Pick<SignedIn, 'issuer' | 'subject'>;

function keyOf({ issuer, subject }: Id): string {
  const hash = createHash('sha256').update(JSON.stringify([issuer, subject]));
  return `people/${hash.digest('hex')}.json`;
}

/** Everybody who has signed in to the console in a browser. No program does that, so it tells people from programs. */
export class People {
  constructor(private readonly documents: Documents) {}

  async nameOf(id: Id): Promise<string | undefined> {
    return (await this.documents.read<{ name: string }>(keyOf(id)))?.name;
  }

  remember({ issuer, subject }: Id, name: string): Promise<void> {
    return this.documents.write(keyOf({ issuer, subject }), { issuer, subject, name });
  }
}
