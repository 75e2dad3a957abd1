import { dirname, join } from 'node:path';
import { unique } from '../../../../../domain/lists.js';
import type { Body } from '../../../../../infra/hcl/parse.js';
import { AUTOMATIC_VAR_FILE, bodyOfText, CODE_FILE } from '../../code/module-files.js';
import type { FixContext } from '../../../../../ports/fix-context.js';
import { readSavedText, savedText, type SavedText } from '../../../../../infra/files/saved-text.js';
import { chainsTo, type Item } from '../../code/items.js';

const MOST_COMMITS = 1000;

/** Where something is declared or set, at any time: the keys of its items, in a module or in the variable files. */
export interface Place {
  folder: string;
  path: string[];
  among?: 'variable files';
}

export interface Found {
  file: string;
  item: Item;
  /** The blocks that hold it, and then itself. */
  chain: Item[];
  /** The item as it is written. */
  source: string;
}

function once<T>(known: Map<string, T>, key: string, make: () => T): T {
  const value = known.get(key) ?? make();
  known.set(key, value);
  return value;
}

/** The repository's files at one commit, with whatever has been written over them. */
export class Code {
  private readonly saved = new Map<string, Promise<SavedText>>();
  private readonly bodies = new Map<string, Promise<Body>>();
  private readonly written = new Map<string, string>();

  constructor(
    /** The files that may be at or below a path. */
    private readonly list: (path: string) => Promise<string[]>,
    private readonly load: (file: string) => Promise<SavedText>,
    private readonly varFiles: string[],
  ) {}

  asLoaded(file: string): Promise<SavedText> {
    return once(this.saved, file, () => this.load(file));
  }

  /** Empty where there is no such file. */
  async text(file: string): Promise<string> {
    return this.written.get(file) ?? (await this.asLoaded(file)).text;
  }

  async body(file: string): Promise<Body> {
    const text = await this.text(file);
    return once(this.bodies, file, () => bodyOfText(text, file));
  }

  async filesAt(path: string, isWanted: (file: string) => boolean = () => true): Promise<string[]> {
    const candidates = unique([...(await this.list(path)), ...this.written.keys()]);
    const present: string[] = [];
    for (const file of candidates.filter((candidate) => isAtOrBelow(path, candidate) && isWanted(candidate)).sort())
      if (await this.text(file)) present.push(file);
    return present;
  }

  async filesOf({ folder, among }: Omit<Place, 'path'>): Promise<string[]> {
    const pattern = among ? AUTOMATIC_VAR_FILE : CODE_FILE;
    const own = await this.filesAt(folder, (file) => dirname(file) === folder && pattern.test(file));
    return among ? unique([...own, ...this.varFiles]) : own;
  }

  async findIn(file: string, path: string[]): Promise<Found[]> {
    const text = await this.text(file);
    return chainsTo(await this.body(file), path).flatMap((chain) =>
      chain.slice(-1).map((item) => {
        const source = item.span ? text.slice(item.span.start, item.span.end) : (item.value?.text ?? '');
        return { file, item, chain, source };
      }),
    );
  }

  /** There may be several: an override file repeats a block, and each variable file may give a value. */
  async find(place: Place): Promise<Found[]> {
    return (await Promise.all((await this.filesOf(place)).map((file) => this.findIn(file, place.path)))).flat();
  }

  async has(place: Place): Promise<boolean> {
    return (await this.find(place)).length > 0;
  }

  write(file: string, text: string): void {
    this.written.set(file, text);
    this.bodies.delete(file);
  }

  /** With plain line ends. */
  get edits(): Map<string, string> {
    return new Map(this.written);
  }
}

const isAtOrBelow = (path: string, file: string): boolean => path === '.' || `${file}/`.startsWith(`${path}/`);

/** The default branch's code, a copy of it to edit, and its past. */
export class Timeline {
  readonly base: Code;
  readonly draft: Code;
  private readonly revisions = new Map<string, Code>();
  private readonly everThere = new Map<string, Promise<string[]>>();

  constructor(private readonly context: Pick<FixContext, 'top' | 'files' | 'history' | 'root'>) {
    const { top, files, root } = context;
    const checkedOut = (): Code =>
      new Code(
        () => Promise.resolve(files),
        (file) => readSavedText(join(top, file)),
        root.varFiles,
      );
    [this.base, this.draft] = [checkedOut(), checkedOut()];
  }

  at(revision: string): Code {
    const { history, files, root } = this.context;
    const list = (path: string): Promise<string[]> =>
      once(this.everThere, path, async () => [
        ...files,
        ...(await history.commitsTouching([path], MOST_COMMITS)).flatMap((commit) => commit.files),
      ]);
    const load = async (file: string): Promise<SavedText> => savedText(await history.fileAt(revision, file));
    return once(this.revisions, revision, () => new Code(list, load, root.varFiles));
  }
}
