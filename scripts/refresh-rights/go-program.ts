import { readFileSync } from 'node:fs';

interface Section {
  name: string;
  address: number;
  offset: number;
  size: number;
}

export interface GoFunction {
  name: string;
  start: number;
  end: number;
}

/** Something that a function's code points to. `at` is where in the code. */
export interface Reference {
  at: number;
  address: number;
  target: GoFunction | undefined;
}

const CALL = 0xe8;
const JUMP = 0xe9;
const LEA = 0x8d;
const MOV = 0x8b;

/**
 * The functions of a Go program for Linux x64, and which of them calls or names which. The compiler has resolved every
 * call but those through an interface, so this is more exact than reading the source without its types.
 */
export class GoProgram {
  readonly byName = new Map<string, GoFunction>();
  private readonly byStart = new Map<number, GoFunction>();
  private readonly bytes: Buffer;
  private readonly sections: Section[];
  private readonly known = new Map<GoFunction, Reference[]>();

  /** Only the functions whose names match `wanted` are known. */
  constructor(path: string, wanted: RegExp) {
    this.bytes = readFileSync(path);
    const headers = Array.from({ length: this.bytes.readUInt16LE(60) }, (_, index) => this.word(40) + index * 64);
    const names = this.word((headers[this.bytes.readUInt16LE(62)] ?? 0) + 24);
    this.sections = headers.map((header) => ({
      name: this.cString(names + this.bytes.readUInt32LE(header)),
      address: this.word(header + 16),
      offset: this.word(header + 24),
      size: this.word(header + 32),
    }));
    this.readFunctionTable(wanted);
  }

  referencesOf(from: GoFunction): Reference[] {
    const found = this.known.get(from) ?? this.scan(from);
    this.known.set(from, found);
    return found;
  }

  /** Everything that these functions lead to. Only the functions that `enters` accepts are followed further. */
  reachedFrom(roots: GoFunction[], enters: (name: string) => boolean): string[] {
    const reached = new Set(roots);
    for (const from of reached) {
      if (!roots.includes(from) && !enters(from.name)) continue;
      for (const { target } of this.referencesOf(from)) if (target) reached.add(target);
    }
    return [...reached].map(({ name }) => name);
  }

  /** The methods in an interface's table, if that is what the address holds. */
  methodsAt(address: number): GoFunction[] {
    const methods: GoFunction[] = [];
    if (this.isCode(this.pointerAt(address))) return methods;
    for (let at = address + 24; this.isCode(this.pointerAt(at)); at += 8)
      methods.push(...[this.heldAt(at) ?? []].flat());
    return methods;
  }

  read(address: number, length: number): Buffer {
    const section = this.sectionAt(address);
    const offset = section ? section.offset + address - section.address : this.bytes.length;
    return this.bytes.subarray(offset, offset + length);
  }

  private isCode(address: number): boolean {
    return this.sectionAt(address)?.name === '.text';
  }

  private sectionAt(address: number): Section | undefined {
    return this.sections.find((at) => at.address && address >= at.address && address < at.address + at.size);
  }

  private pointerAt(address: number): number {
    const word = this.read(address, 8);
    return word.length === 8 ? word.readUInt32LE() + word.readUInt32LE(4) * 2 ** 32 : 0;
  }

  private heldAt(address: number): GoFunction | undefined {
    return this.byStart.get(this.pointerAt(address));
  }

  private scan({ start, end }: GoFunction): Reference[] {
    const code = this.read(start, end - start);
    const found: Reference[] = [];
    for (let index = 0; index + 6 < code.length; index++) {
      const at = start + index;
      if (code[index] === CALL || code[index] === JUMP) {
        const address = at + 5 + code.readInt32LE(index + 1);
        if (this.byStart.has(address)) found.push({ at, address, target: this.byStart.get(address) });
      } else if (code[index] === LEA && (code.readUInt8(index + 1) & 0xc7) === 5) {
        const address = at + 6 + code.readInt32LE(index + 2);
        // A function that is passed as a value is named through a word that holds its address.
        found.push({ at, address, target: this.byStart.get(address) ?? this.heldAt(address) });
      } else if (code[index] === MOV && (code.readUInt8(index + 1) & 0xc7) === 5) {
        // A variable can hold a function too, which is how the AWS provider's packages export theirs.
        const address = at + 6 + code.readInt32LE(index + 2);
        const target = this.heldAt(this.pointerAt(address));
        if (target) found.push({ at, address, target });
      }
    }
    return found;
  }

  /** The layout is `pcHeader` in Go's runtime/symtab.go. */
  private readFunctionTable(wanted: RegExp): void {
    const table = this.sections.find(({ name }) => name.endsWith('.gopclntab'))?.offset;
    const text = this.sections.find(({ name }) => name === '.text')?.address;
    if (table === undefined || text === undefined) throw new Error('This is not a Go program for Linux.');
    const textStart = this.word(table + 24) || text;
    const names = table + this.word(table + 32);
    const entries = table + this.word(table + 64);
    for (let index = 0; index < this.word(table + 8); index++) {
      const entry = entries + index * 8;
      const details = entries + this.bytes.readUInt32LE(entry + 4);
      const found = {
        name: this.cString(names + this.bytes.readUInt32LE(details + 4)),
        start: textStart + this.bytes.readUInt32LE(entry),
        end: textStart + this.bytes.readUInt32LE(entry + 8),
      };
      if (!wanted.test(found.name)) continue;
      this.byName.set(found.name, found);
      this.byStart.set(found.start, found);
    }
  }

  private word(offset: number): number {
    return Number(this.bytes.readBigUInt64LE(offset));
  }

  private cString(offset: number): string {
    return this.bytes.toString('utf8', offset, this.bytes.indexOf(0, offset));
  }
}
