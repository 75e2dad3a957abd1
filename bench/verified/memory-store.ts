import type { BlobStore, Change, Content, StoredFile } from '../../src/ports/store.js';

const WRITTEN_ONCE = /\/checks\/[^/]+\/(?:report|facts|plan)\.json$/;

export class MemoryStore implements BlobStore {
  readonly location = 'memory';
  private readonly files = new Map<string, Buffer>();

  read(key: string): Promise<Buffer | undefined> {
    return Promise.resolve(this.files.get(key));
  }

  write(key: string, content: Content): Promise<void> {
    // No sequence retries an activity, so a second write of these is a fault of the product.
    if (WRITTEN_ONCE.test(key) && this.files.has(key)) throw new Error(`${key} was written twice`);
    this.files.set(key, Buffer.from(content));
    return Promise.resolve();
  }

  async create(key: string, content: Content): Promise<void> {
    if (!this.files.has(key)) await this.write(key, content);
  }

  async update(key: string, change: Change): Promise<void> {
    const content = await change(this.files.get(key));
    if (content !== undefined) await this.write(key, content);
  }

  remove(key: string): Promise<void> {
    this.files.delete(key);
    return Promise.resolve();
  }

  list(prefix: string): Promise<string[]> {
    const names = this.below(prefix).map((key) => key.slice(prefix.length + 1).replace(/\/.*/, ''));
    return Promise.resolve([...new Set(names)].sort());
  }

  walk(prefix: string): Promise<StoredFile[]> {
    return Promise.resolve(
      this.below(prefix).map((key) => ({ key, size: this.files.get(key)?.length ?? 0, writtenAt: 0 })),
    );
  }

  locate(key: string): string {
    return `memory:${key}`;
  }

  private below(prefix: string): string[] {
    return [...this.files.keys()].filter((key) => key.startsWith(`${prefix}/`));
  }
}
