import { join } from 'node:path';
import ignore from 'ignore';
import { decode, readIfPresent } from '../files/read.js';

interface Rule {
  matches: (file: string) => boolean;
  owners: string[];
}

/** A heading such as `^[Docs][2] @writers`, whose owners are those of the rules below it that name none. */
const SECTION = /^\^?\[[^\]]+\](?:\[\d+\])?(?=\s|$)/;

/** Words are parted by white space that no backslash escapes. */
const wordsOf = (line: string): string[] => line.replace(/(?:^|\s)#.*/, '').match(/(?:\\.|\S)+/g) ?? [];

function toRule(pattern: string, owners: string[]): Rule {
  const patterns = ignore({ ignorecase: false }).add(pattern);
  // Unlike in a .gitignore, `docs/*` leaves out the folders in docs.
  const isShallow = /\/\*$/.test(pattern);
  return {
    matches: (file) => patterns.ignores(file) && !(isShallow && patterns.ignores(file.replace(/[^/]*$/, '') || file)),
    owners,
  };
}

export class CodeOwners {
  private readonly rules: Rule[] = [];

  constructor(
    readonly file: string,
    text: string,
  ) {
    let sectionOwners: string[] = [];
    for (const line of text.split(/\r\n?|\n/).map((line) => line.trim())) {
      const [pattern, ...owners] = wordsOf(line);
      if (SECTION.test(line)) sectionOwners = wordsOf(line.replace(SECTION, ''));
      else if (pattern) this.rules.push(toRule(pattern, owners.length ? owners : sectionOwners));
    }
  }

  /**
   * Reads the file that a git host would. `folders` are those that come first, and `files` are relative to
   * `top`.
   */
  static async find(top: string, files: string[], folders: string[]): Promise<CodeOwners | undefined> {
    const places = [...folders.map((folder) => `${folder}/`), '', 'docs/'].map((folder) => `${folder}CODEOWNERS`);
    const file =
      places.find((place) => files.includes(place)) ?? files.find((name) => /^\.[^/]+\/CODEOWNERS$/.test(name));
    const bytes = file === undefined ? undefined : await readIfPresent(join(top, file));
    return file && bytes ? new CodeOwners(file, decode(bytes)) : undefined;
  }

  /** The first owner, without its `@`, of the last rule that matches any of these files. */
  ownerOf(files: string[]): string | undefined {
    return this.rules.findLast(({ matches }) => files.some(matches))?.owners[0]?.replace(/^@+/, '');
  }
}
