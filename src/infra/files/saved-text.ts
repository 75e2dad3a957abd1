import { decode, readIfPresent } from './read.js';

/** A file's text with plain line ends and no BOM, and the way back to how it was saved. */
export interface SavedText {
  text: string;
  lineEnd: '\n' | '\r\n';
  asSaved: (text: string) => string;
}

/** A file with both kinds of line end is left as it is, so that no line changes for that alone. */
export function savedText(raw: string): SavedText {
  const bom = raw.startsWith('\uFEFF') ? '\uFEFF' : '';
  const isCrlf = raw.includes('\r\n') && !/(?<!\r)\n/.test(raw);
  const text = raw.slice(bom.length);
  return {
    text: isCrlf ? text.replaceAll('\r\n', '\n') : text,
    lineEnd: isCrlf ? '\r\n' : '\n',
    asSaved: (edited) => bom + (isCrlf ? edited.replace(/\r?\n/g, '\r\n') : edited),
  };
}

/** One that is missing is empty. */
export async function readSavedText(path: string): Promise<SavedText> {
  const bytes = (await readIfPresent(path)) ?? Buffer.alloc(0);
  return savedText((bytes.toString('utf8', 0, 3) === '\uFEFF' ? '\uFEFF' : '') + decode(bytes));
}

/** With a blank line between them. */
export function appended(text: string, addition: string): string {
  return text.trim() ? `${text.replace(/\n*$/, '')}\n\n${addition}` : addition;
}
