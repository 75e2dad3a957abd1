import { dirname, join } from 'node:path';
import { unique } from '../../../../../domain/lists.js';
import { readSavedText, savedText, type SavedText } from '../../../../../infra/files/read.js';
import { verbatimSource, type Expression, type HclFile } from '../../../../../infra/hcl/syntax.js';
import { attributesAt, chainsTo, type Item } from '../../code/items.js';
import { AUTOMATIC_VAR_FILE, CODE_FILE, parseCode } from '../../code/module-files.js';
import type { Location } from '../../code/references.js';
import type { FixContext } from '../context.js';

const MOST_COMMITS = 1000;

export interface Found {
  file: string;
  item: Item;
  /** The blocks that hold the item, and then the item itself. */
  chain: Item[];
}

function once<T>(known: Map<string, T>, key: string, make: () => T): T {
  const value = known.get(key) ?? make();
  known.set(key, value);
  return value;
}

/** The repository's files at one commit, with whatever has been written over them. */
export class Code {
  private readonly saved = new Map<string, Promise<SavedText>>();
  private readonly bodies = new Map<string, Promise<HclFile>>();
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

  async body(file: string): Promise<HclFile> {
    const text = await this.text(file);
    return once(this.bodies, file, () => parseCode(verbatimSource(text, file)));
  }

  async filesAt(path: string, isWanted: (file: string) => boolean = () => true): Promise<string[]> {
    const candidates = unique([...(await this.list(path)), ...this.written.keys()]);
    const present: string[] = [];
    for (const file of candidates.filter((candidate) => isAtOrBelow(path, candidate) && isWanted(candidate)).sort())
      if (await this.text(file)) present.push(file);
    return present;
  }

  async filesOf({ folder, among }: Omit<Location, 'path'>): Promise<string[]> {
    const pattern = among ? AUTOMATIC_VAR_FILE : CODE_FILE;
    const own = await this.filesAt(folder, (file) => dirname(file) === folder && pattern.test(file));
    return among ? unique([...own, ...this.varFiles]) : own;
  }

  async findIn(file: string, path: string[]): Promise<Found[]> {
    return chainsTo(await this.body(file), path).flatMap((chain) =>
      chain.slice(-1).map((item) => ({ file, item, chain })),
    );
  }

  /** A location may hold several items: an override file repeats a block, and each variable file may give a value. */
  async find(location: Location): Promise<Found[]> {
    return (await Promise.all((await this.filesOf(location)).map((file) => this.findIn(file, location.path)))).flat();
  }

  /** The expressions at a location. For a block, those are its arguments. */
  async expressionsAt(location: Location): Promise<Expression[]> {
    const bodies = await Promise.all((await this.filesOf(location)).map((file) => this.body(file)));
    return bodies.flatMap((body) => attributesAt(body, location.path)).map(({ value }) => value);
  }

  async has(location: Location): Promise<boolean> {
    return (await this.find(location)).length > 0;
  }

  write(file: string, text: string): void {
    this.written.set(file, text);
    this.bodies.delete(file);
  }

  /** The files that were written, with `\n` for their line ends. */
  get edits(): Map<string, string> {
    return new Map(this.written);
  }
}

const isAtOrBelow = (path: string, file: string): boolean => path === '.' || `${file}/`.startsWith(`${path}/`);

/** The default branch's code (`base`), a copy of it to edit (`draft`), and the code at any earlier commit. */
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
    this.base = checkedOut();
    this.draft = checkedOut();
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
