export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : nouns}`;
}

/** Names the first few items and says how many were left out. */
export function listSome(items: readonly string[], total = items.length, limit = 3): string {
  const shown = items.slice(0, limit);
  return shown.join(', ') + (total > shown.length ? ` and ${total - shown.length} more` : '');
}

export function cutText(text: string, limit: number): string {
  return text.length <= limit ? text : `${text.slice(0, limit)}… (${text.length - limit} more characters)`;
}

/** One argument for a POSIX shell. */
export function shellQuote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

export function shellCommand(...words: string[]): string {
  return words.map(shellQuote).join(' ');
}

export const LINE_BREAK = '␊';

/** Text that cannot move the cursor, change colours, reorder itself or start a line of its own in a terminal. */
export function printableText(text: string): string {
  return text
    .replace(/\r?\n/g, LINE_BREAK)
    .replace(/\t/g, ' ')
    .replace(
      /[\p{Cc}\p{Bidi_Control}]/gu,
      (char) => `<U+${char.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}>`,
    );
}

export function commandInWorkspace(workspace: string, ...words: string[]): string {
  return (workspace === 'default' ? '' : `TF_WORKSPACE=${shellQuote(workspace)} `) + shellCommand(...words);
}

export const capital = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);
