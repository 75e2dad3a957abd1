import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { FixContext } from '../../src/modules/engines/terraform/fixes/context.js';
import type { Account, Subscription } from './account.js';

export interface HandEdit<Cloud = Account> {
  name: string;
  /** The resources that it changes. No other edit of its scenario changes them, so all can share one drift plan. */
  addresses: string[];
  /** It is given the first of those. */
  make: (cloud: Cloud, address: string) => Promise<unknown>;
}

export interface Deployed {
  directory: string;
  varFiles: string[];
}

/** A second environment from the same code. One that is not watched is in no configuration, and has to be noticed. */
export interface Twin extends Deployed {
  isWatched: boolean;
  /** Set if the edits are also tried with its variable files left out of the repository. */
  isOptional?: true;
}

/** A repository under `repositories/`, the environment that is applied from it, and what people then do by hand. */
export type Scenario = {
  name: string;
  group: 'AWS' | 'public modules' | 'azurerm';
  settings: Deployed & { engine: 'terraform' | 'opentofu' };
  twin?: Twin;
} & ({ cloud: 'aws'; edits: HandEdit[] } | { cloud: 'azure'; edits: HandEdit<Subscription>[] });

export const STAGING: Twin = { directory: '.', varFiles: ['env/staging.tfvars'], isWatched: true };

export interface Round {
  title: string;
  isShared: boolean;
  isCounted: boolean;
  /** The drift plan's context, narrowed to this edit's case. */
  context: FixContext;
}

export function roundsOf({ edits, twin }: Scenario, whole: FixContext): Round[] {
  return (twin?.isOptional ? [false, true] : [true]).flatMap((isCounted) =>
    edits.map(({ name, addresses }) => {
      const files = whole.files.filter((file) => isCounted || !twin?.varFiles.includes(file));
      const findings = whole.findings.filter(({ address }) => addresses.includes(address));
      if (findings.length !== addresses.length) throw new Error(`The plan does not show the edit "${name}".`);
      return {
        title: isCounted && twin?.isOptional ? `${name}, beside ${twin.varFiles.join()}` : name,
        isShared: isCounted && twin !== undefined,
        isCounted,
        context: { ...whole, files, findings },
      };
    }),
  );
}

export function edit<Cloud = Account>(
  name: string,
  addresses: string | string[],
  make: HandEdit<Cloud>['make'],
): HandEdit<Cloud> {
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
