// Replays the real engines' answers that bench/import.ts recorded. They hold only for the files that were tried, so a
// change to what is written needs a new recording: node --import tsx bench/import.ts --record
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { CheckFailure } from '../../src/domain/errors.js';
import { Redactor } from '../../src/domain/secrets/redactor.js';
import { draftImport } from '../../src/modules/engines/terraform/fixes/import/index.js';
import { readPlan } from '../../src/modules/engines/terraform/plan/read-plan.js';
import { fixture, scratchFolder } from '../support/cli.js';
import { entry, planOf } from '../support/plans.js';

const scratch = scratchFolder();
const recording = (name) => JSON.parse(gunzipSync(readFileSync(fixture(`import/${name}.json.gz`))).toString());
const planIn = ({ planJson }) => readPlan(Buffer.from(planJson), 'plan', true);
const failed = (...diagnostics) => ({ failure: new CheckFailure('plan', 'The plan failed.', { diagnostics }) });

function contextOf({ engine, root, base }, plan, changes = {}) {
  const top = mkdtempSync(join(scratch.folder, 'root-'));
  for (const [name, text] of Object.entries<string>(root)) writeFileSync(join(top, name), text);
  const scope = { regions: [] };
  const aws = { regions: [] };
  return {
    environment: { name: 'prod', engine, directory: '.', varFiles: [], env: {}, scope, aws },
    root: {
      engineVersion: '1.11.4',
      providers: [root['main.tf'].includes('azurerm') ? 'azurerm' : 'aws'],
      modules: [],
      varFiles: [],
    },
    top,
    files: Object.keys(root),
    siblings: [],
    plan: planIn(base),
    redactor: new Redactor(base.secrets),
    trials: { plan },
    ...changes,
  };
}

async function replay(name) {
  const recorded = recording(name);
  const left = [...recorded.trials];
  const plan = async (edits) => {
    const trial = left.shift();
    expect(Object.fromEntries(edits)).toEqual(trial.files);
    const outcome = trial.errors.length ? failed(...trial.errors) : { plan: planIn(trial) };
    return { ...trial, ...outcome, evidence: { 'plan.json': trial.planJson } };
  };
  const draft = await draftImport(contextOf(recorded, plan), recorded.targets);
  const last = recorded.trials.at(-1);
  const { resources } = planIn(last);
  expect([left, Object.fromEntries(draft.files)]).toEqual([[], last.files]);
  expect(resources.filter(({ action }) => action !== 'no-op')).toEqual([]);
  expect(resources.filter(({ importing }) => importing)).toHaveLength(recorded.targets.length - draft.obstacles.length);
  return { ...draft, code: [...draft.files.values()].join('') };
}

describe.each(['terraform', 'opentofu'])('with %s', (engine) => {
  test('AWS resources are imported with no change, and those that cannot be say why', async () => {
    const { code, obstacles, notes } = await replay(`aws-${engine}`);
    expect(obstacles).toMatchObject([
      { address: '/app/flag', attribute: 'value', why: expect.stringContaining('secret') },
      { why: expect.stringContaining('would update it, for '), wanted: expect.stringContaining('aws_nat_gateway.') },
    ]);
    expect(JSON.stringify([code, obstacles, notes])).not.toContain('canary');
    expect(code).toContain('id = "exports-eu@eu-west-1"');
    expect(code).toContain('description = "Costs $${5} a month"');
    expect(code).toMatch(/subnet_id += aws_subnet\.\w+\.id/);
    // Its rule is a resource of its own, and the two would undo each other.
    expect(/"aws_security_group" "bare" \{.*?\n\}/s.exec(code)[0]).not.toContain('ingress');
    expect(notes).toContainEqual(expect.stringMatching(/lifecycle rules of aws_s3_bucket.exports_eu/));
  });

  test('Azure resources are imported with no change, under the ids that azurerm takes', async () => {
    const { code, obstacles } = await replay(`azure-${engine}`);
    expect(obstacles).toMatchObject([
      { address: expect.stringMatching(/lb-debug$/), attribute: 'private_ip_addresses' },
    ]);
    expect(code).toContain('/resourceGroups/rg-staging-lab/providers/Microsoft.Storage/storageAccounts/');
    expect(code).toContain('/resourceGroups/rg-by-hand/providers/Microsoft.Web/serverFarms/');
    expect(code).toMatch(/resource_group_name += azurerm_resource_group\.rg_by_hand\.name/);
  });
});

test("what lacks the provider's default tags goes through a copy without them", async () => {
  const { code, obstacles, notes } = await replay('aws-tagged-terraform');
  expect([obstacles, notes]).toEqual([[], expect.arrayContaining([expect.stringContaining('default_tags')])]);
  expect(code).toMatch(/"aws_subnet" "\w+" \{\n {2}provider = aws\.imported_/);
  expect(code).not.toMatch(/"aws_vpc" "\w+" \{\n {2}provider/);
});

describe('one bucket', () => {
  const recorded = recording('aws-terraform');
  const BUCKET = { id: 'arn:aws:s3:::exports-eu', type: 'aws_s3_bucket', feed: 'aws.123456789012.us-east-1' };
  const unplanned = () => Promise.reject(new Error('It needs no plan.'));
  const holding = (...change) => ({ plan: planOf({ resource_changes: [entry('aws_s3_bucket.ours', ...change)] }) });
  const DEV = { name: 'dev', engine: 'terraform', directory: '.', varFiles: [], env: {} };
  const OLD = { engineVersion: '1.6.6', providers: ['aws'], modules: [], varFiles: [] };
  const live = { arn: BUCKET.id, id: 'exports-eu' };

  test.each([
    ['the state has it', holding(['no-op'], live, live), 'aws_s3_bucket.ours manages it already'],
    ['the code would make it', holding(['create'], null, { bucket: 'exports-eu' }), 'import it there'],
    ['nothing tells it from a sharer of the root', { siblings: [DEV] }, 'nothing in the repository tells'],
    [
      'the root is shared, and the engine is old',
      { siblings: [{ ...DEV, workspace: 'dev' }], root: OLD },
      'before 1.7',
    ],
    ['its id is a secret', { redactor: new Redactor(['exports-eu']) }, 'its id holds a secret'],
    ['the root has no AWS', { root: { engineVersion: '1.11.4', providers: [] } }, 'does not use the aws provider'],
  ])('is not imported if %s', async (_, changes, why) => {
    const { files, obstacles } = await draftImport(contextOf(recorded, unplanned, changes), [BUCKET]);
    expect([files.size, obstacles]).toMatchObject([0, [{ why: expect.stringContaining(why) }]]);
  });

  test('gets a command from an engine with no import blocks', async () => {
    const root = { engineVersion: '1.4.7', providers: ['aws'] };
    const { commands } = await draftImport(contextOf(recorded, unplanned, { root }), [BUCKET]);
    expect(commands).toEqual(['terraform import aws_s3_bucket.exports_eu exports-eu']);
  });

  test("is imported in its own region, though another region's log has its making", async () => {
    const plan = async (edits) => {
      const region = [...edits.values()].join().includes('@eu-west-1') ? 'eu-west-1' : 'us-east-1';
      const found = { ...live, region, bucket_region: 'eu-west-1' };
      return {
        plan: planOf({ resource_changes: [entry('aws_s3_bucket.exports_eu', ['no-op'], found, found)] }),
        generatedCode: `resource "aws_s3_bucket" "exports_eu" {\n  region = "${region}"\n}\n`,
        secrets: [],
      };
    };
    const { files } = await draftImport(contextOf(recorded, plan), [BUCKET]);
    expect(files.get('imported_exports_eu.tf')).toMatch(/"exports-eu@eu-west-1".*region = "eu-west-1"/s);
  });

  test('that may not be read is left for the proof to ask a grant for, and is not given up', async () => {
    const denied = failed({ summary: 'operation error S3: GetBucketPolicy, AccessDenied' });
    const plan = async () => ({ ...denied, secrets: [], generatedCode: '', evidence: {} });
    const { files, obstacles } = await draftImport(contextOf(recorded, plan), [BUCKET]);
    expect([[...files.keys()], obstacles]).toEqual([['imported_exports_eu.tf'], []]);
  });
});
