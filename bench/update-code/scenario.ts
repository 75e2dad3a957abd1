import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { FixContext } from '../../src/modules/engines/terraform/fixes/context.js';
import type { Account } from './account.js';

export interface HandEdit {
  name: string;
  /** The resources that it changes. No other edit of its scenario changes them, so all can share one drift plan. */
  addresses: string[];
  /** It is given the first of those. */
  make: (account: Account, address: string) => Promise<unknown>;
}

/** A repository under `repositories/`, the environment that is applied from it, and what people then do by hand. */
export interface Scenario {
  name: string;
  settings: { engine: 'terraform' | 'opentofu'; directory: string; varFiles: string[] };
  /** The variables of a second environment on the same root. The edits are tried without that file, then with it. */
  twin?: string;
  edits: HandEdit[];
}

export interface Round {
  title: string;
  hasTwin: boolean;
  /** The drift plan's context, narrowed to this edit's case. */
  context: FixContext;
}

export function roundsOf({ edits, twin }: Scenario, whole: FixContext): Round[] {
  return (twin ? [false, true] : [false]).flatMap((hasTwin) =>
    edits.map(({ name, addresses }) => {
      const files = whole.files.filter((file) => hasTwin || file !== twin);
      const findings = whole.findings.filter(({ address }) => addresses.includes(address));
      if (findings.length !== addresses.length) throw new Error(`The plan does not show the edit "${name}".`);
      return {
        title: hasTwin ? `${name}, beside ${twin ?? ''}` : name,
        hasTwin,
        context: { ...whole, files, findings },
      };
    }),
  );
}

export function edit(name: string, addresses: string | string[], make: HandEdit['make']): HandEdit {
  return { name, addresses: [addresses].flat(), make };
}

export function folderOf({ name }: Scenario): string {
  return fileURLToPath(new URL(`repositories/${name}`, import.meta.url));
}

export function filesOf(scenario: Scenario): Record<string, string> {
  const folder = folderOf(scenario);
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map(({ parentPath, name }) => join(parentPath, name));
  return Object.fromEntries(paths.map((path) => [relative(folder, path), readFileSync(path, 'utf8')]));
}
