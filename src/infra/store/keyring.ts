import { createCipheriv, createDecipheriv, createHash, randomBytes } from 'node:crypto';
import { UserError } from '../../domain/errors.js';

/** No child process is given a variable that starts with DRIFTWARDEN_. */
export const KEYS_VARIABLE = 'DRIFTWARDEN_PLAN_KEYS';

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const MAGIC = 'driftwarden-encrypted ';
const HEADER = new RegExp(`^${MAGIC}1 ([\\da-f]{12})\n`);
const HOW = 'Make one with "openssl rand -base64 32".';

/** A raw file cannot be written or opened with the keys that this process has. */
export class KeyMissing extends UserError {
  override name = 'KeyMissing';
}

export class DamagedCiphertext extends UserError {}

function parseKey(text: string, index: number): Buffer {
  if (/^[\da-f]{64}$/i.test(text)) return Buffer.from(text, 'hex');
  if (/^[\w+/-]{43}=?$/.test(text)) return Buffer.from(text, 'base64');
  throw new KeyMissing(`Key ${index + 1} of ${KEYS_VARIABLE} is not 32 bytes in base64 or hex. ${HOW}`);
}

const idOf = (key: Buffer): string => createHash('sha256').update(MAGIC).update(key).digest('hex').slice(0, 12);

const startOf = (stored: Buffer): string => stored.toString('latin1', 0, 64);

/**
 * An encrypted file is a line that names its format and key, a nonce, the ciphertext and a tag. The tag also covers
 * that line and the file's key in the store, so one plan cannot be passed off as another.
 */
export class Keyring {
  constructor(private readonly variable: string | undefined) {}

  /** The first key, which encrypts. The others only decrypt. */
  current(): { id: string; key: Buffer } {
    const [first] = this.keys();
    if (first) return first;
    throw new KeyMissing(`encryptPlans is on, and ${KEYS_VARIABLE} holds no key. ${HOW}`);
  }

  isCurrent(stored: Buffer): boolean {
    return HEADER.exec(startOf(stored))?.[1] === this.current().id;
  }

  encrypt(name: string, plain: Uint8Array): Buffer {
    const { id, key } = this.current();
    const header = `${MAGIC}1 ${id}\n`;
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, key, nonce).setAAD(Buffer.from(header + name));
    return Buffer.concat([Buffer.from(header), nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
  }

  /** A file that was stored in clear is returned as it is. `shown` is how an error names the file. */
  open(name: string, stored: Buffer, shown: string): Buffer {
    if (!startOf(stored).startsWith(MAGIC)) return stored;
    const [header, id] = HEADER.exec(startOf(stored)) ?? [];
    if (!header)
      throw new UserError(`${shown} is encrypted in a format that this driftwarden cannot read. Upgrade it.`);
    const key = this.keys().find((key) => key.id === id)?.key;
    if (!key) throw new KeyMissing(`${shown} is encrypted with key ${id ?? ''}, which is not in ${KEYS_VARIABLE}.`);
    const body = stored.subarray(header.length);
    try {
      const decipher = createDecipheriv(CIPHER, key, body.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
      decipher.setAAD(Buffer.from(header + name)).setAuthTag(body.subarray(-TAG_BYTES));
      return Buffer.concat([decipher.update(body.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
    } catch {
      throw new DamagedCiphertext(
        `${shown} is damaged, or was changed or moved after it was encrypted. Restore it from a backup.`,
      );
    }
  }

  private keys(): { id: string; key: Buffer }[] {
    const texts = this.variable?.match(/[^\s,"']+/g) ?? [];
    return texts.map(parseKey).map((key) => ({ id: idOf(key), key }));
  }
}
