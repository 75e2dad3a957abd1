import type { Report } from '../../domain/findings/report.js';
import type { Fix } from '../../domain/fixes/fix.js';
import type { Impact, Proposal } from '../../domain/impact/impact.js';
import type { BlobStore } from '../../ports/store.js';
import type { Documents } from './documents.js';
import { home, type CheckFile } from './layout.js';

const MOST_FIX_ATTEMPTS = 10;

export const patchKeyOf = (fixRecord: string): string => fixRecord.replace(/\.json$/, '.patch');

/** The environment whose plan of a fix is in the file of this name. */
export const impactedBy = (file: string): string | undefined => /^impact-(.+)\.json$/.exec(file)?.[1];

const beside = (key: string, name: string): string => key.slice(0, key.lastIndexOf('/') + 1) + name;

/** Plans of code that is not on the environment's branch: fixes and previews. */
export class Trials {
  constructor(
    private readonly blobs: BlobStore,
    private readonly documents: Documents,
  ) {}

  fix(key: string): Promise<Fix> {
    return this.documents.require(key);
  }

  /**
   * Each attempt has a folder of its own, with its patch and its plan, under the `name` of its case or its group.
   * Returns the key of its record.
   */
  async saveFix(
    environment: string,
    name: string,
    fix: Fix,
    evidence: Partial<Record<CheckFile, string | Uint8Array>>,
  ): Promise<string> {
    const folder = `${home(environment)}/fixes/${name}/${Date.now()}`;
    await this.writeFiles(folder, { ...evidence, 'fix.patch': fix.patch ?? undefined });
    await this.documents.write(`${folder}/fix.json`, fix);
    return `${folder}/fix.json`;
  }

  /** Completes an attempt once the other environments have planned it, or renews it. */
  async replaceFix(record: string, fix: Fix): Promise<void> {
    if (fix.patch !== null) await this.blobs.write(patchKeyOf(record), fix.patch);
    await this.documents.write(record, fix);
  }

  /** A proposal may hold secrets, so it is encrypted and retained like the raw plan beside it. Returns its key. */
  async saveProposal(record: string, proposal: Proposal): Promise<string> {
    const key = beside(record, 'plan.proposal.json');
    await this.documents.write(key, proposal);
    return key;
  }

  proposal<T extends Proposal = Proposal>(key: string): Promise<T> {
    return this.documents.require(key);
  }

  async saveImpact(proposal: string, impact: Impact): Promise<string> {
    const key = beside(proposal, `impact-${impact.environment}.json`);
    await this.documents.write(key, impact);
    return key;
  }

  impact(key: string): Promise<Impact> {
    return this.documents.require(key);
  }

  /** A fix may be planned many times. Its first attempt stays, with the latest few and the `current` record. */
  async thinFixes(environment: string, name: string, current: string | null | undefined): Promise<void> {
    const parent = `${home(environment)}/fixes/${name}`;
    for (const attempt of (await this.blobs.list(parent)).slice(1, 2 - MOST_FIX_ATTEMPTS)) {
      const folder = `${parent}/${attempt}`;
      if (current?.startsWith(`${folder}/`)) continue;
      for (const file of await this.blobs.list(folder)) await this.blobs.remove(`${folder}/${file}`);
    }
  }

  /** Returns the location of the preview's folder. */
  async savePreview(
    environment: string,
    id: string,
    report: Report,
    evidence: Partial<Record<CheckFile, string | Uint8Array>>,
  ): Promise<string> {
    const folder = `${home(environment)}/previews/${id}`;
    await this.writeFiles(folder, evidence);
    await this.documents.write(`${folder}/report.json`, report);
    return this.blobs.locate(folder);
  }

  private async writeFiles(folder: string, files: Record<string, string | Uint8Array | undefined>): Promise<void> {
    for (const [name, content] of Object.entries(files)) {
      if (content !== undefined) await this.blobs.write(`${folder}/${name}`, content);
    }
  }
}
