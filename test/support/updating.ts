import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { analyse } from '../../src/domain/plan/analyse.js';
import { CLOUD_RULES } from '../../src/modules/clouds/index.js';
import { draftUpdate } from '../../src/modules/engines/terraform/fixes/update-code/index.js';
import { edited, entry, keyedHash, planOf } from './plans.js';

const USUAL = { name: 'prod', engine: 'terraform', directory: '.', varFiles: [], env: {} };

/** What `draftUpdate` is given, for a folder of code and its plan. No engine runs. */
export function updateContext(top, files, plan, { siblings = [], modules = [], ...settings } = {}) {
  const environment = { ...USUAL, ...settings };
  const { report, index, redactor } = analyse(plan, { keyedHash }, CLOUD_RULES);
  const varFiles = environment.varFiles.map((file) => join(environment.directory, file));
  return {
    environment,
    siblings: siblings.map((sibling) => ({ ...USUAL, ...sibling })),
    top,
    files,
    plan,
    index,
    redactor,
    root: { modules, varFiles },
    findings: report.findings,
  };
}

export const changed = (address, code, live, extra = {}) => edited(address, { state: code, live }, extra);

export const deleted = (address, code = {}) => ({
  resource_changes: [entry(address, ['create'], null, code)],
  resource_drift: [entry(address, ['delete'], code, null)],
});

export const unchanged = (address, values) => ({
  resource_changes: [entry(address, ['no-op'], values, values)],
  resource_drift: [],
});

/** `files` is by path, or the text of main.tf. `parts` are the plan's resources. */
export async function drafted(
  files,
  parts,
  { forAll = false, mostEdits = undefined, schemas = undefined, ...settings } = {},
) {
  const byPath = typeof files === 'string' ? { 'main.tf': files } : files;
  const work = realpathSync(mkdtempSync(join(tmpdir(), 'driftwarden-')));
  const top = join(work, 'checkout');
  const tracked = Object.keys(byPath).filter((path) => !path.startsWith('../'));
  try {
    for (const [path, text] of Object.entries<string>(byPath)) {
      mkdirSync(dirname(join(top, path)), { recursive: true });
      writeFileSync(join(top, path), text);
    }
    const all = (key) => [parts].flat().flatMap((part) => part[key]);
    const plan = planOf({ resource_changes: all('resource_changes'), resource_drift: all('resource_drift') });
    const draft = await draftUpdate(updateContext(top, tracked, { ...plan, schemas }, settings), { forAll, mostEdits });
    return { ...draft, files: Object.fromEntries(draft.files) };
  } finally {
    rmSync(work, { recursive: true });
  }
}
