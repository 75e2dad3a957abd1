import { UserError } from '../../domain/errors.js';
import { isObject, type Json } from '../../domain/json.js';
import { cutText } from '../../domain/text.js';
import { adviceOn, environmentOf, kindOf } from './kinds.js';

export const FORMAT_VERSION = 1;
const LONGEST_PATH = 100;

/** The store answered, with something that this driftwarden cannot read. */
export class UnreadableDocument extends UserError {
  override name = 'UnreadableDocument';

  constructor(
    message: string,
    /** False if a later release wrote the document, in a format that this one does not know. */
    readonly isDamaged: boolean,
  ) {
    super(message);
  }
}

/** For `catch`, where the reader can do without the document. */
export function skipUnreadable(error: unknown): undefined {
  if (!(error instanceof UnreadableDocument)) throw error;
  return undefined;
}

/** For `catch`, where the reader goes on to write the document again. It must never overwrite a later release's format. */
export function skipDamaged(error: unknown): undefined {
  if (!(error instanceof UnreadableDocument && error.isDamaged)) throw error;
  return undefined;
}

/** `shown` is the location at which a person finds the file. */
export function damaged(key: string, shown: string, why: string): UnreadableDocument {
  return new UnreadableDocument(`${shown} is damaged: ${why}. ${adviceOn(key)}`, true);
}

function jsonIn(bytes: Buffer): Json | undefined {
  try {
    return JSON.parse(bytes.toString()) as Json;
  } catch {
    return undefined;
  }
}

/** The document in today's form, with the fields that its schema does not know; or why it cannot be read. No value is ever quoted. */
export function parseDocument(key: string, shown: string, bytes: Buffer): object | UnreadableDocument {
  const document = jsonIn(bytes);
  if (document === undefined) return damaged(key, shown, bytes.length ? 'it is not JSON' : 'it is empty');
  if (!isObject(document) || typeof document.formatVersion !== 'number')
    return damaged(key, shown, 'it has no formatVersion');
  const { formatVersion, environment } = document;
  if (formatVersion !== FORMAT_VERSION) {
    const found = `${shown} has format ${formatVersion}`;
    return new UnreadableDocument(`${found}, and this driftwarden reads format ${FORMAT_VERSION}. Upgrade it.`, false);
  }
  const kind = kindOf(key);
  const [issue] = kind?.shape.safeParse(document).error?.issues ?? [];
  if (issue) return damaged(key, shown, `${cutText(issue.path.join('.'), LONGEST_PATH)} is missing or malformed`);
  // A checkpoint that was copied from another environment would be saved over that one's.
  const isForeign = typeof environment === 'string' && environment.toLowerCase() !== environmentOf(key)?.toLowerCase();
  if (isForeign && key.endsWith('/checkpoint.json')) return damaged(key, shown, "it is another environment's");
  return kind?.upgrade?.(document as never) ?? document;
}
