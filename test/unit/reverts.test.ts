import { readdirSync } from 'node:fs';
import { RecordedChecks } from '../../sandbox/recorded-checks.js';
import { openStore } from '../../src/config/store.js';
import { SENSITIVE } from '../../src/domain/secrets/masks.js';
import { caseJson, showCase } from '../../src/operator/case-view.js';
import { scratchFolder } from '../support/cli.js';
import { at } from '../support/events.js';
import { configWith } from '../support/notifying.js';
import { CANARY } from '../support/roots.js';
import { edited, findingOf } from '../support/plans.js';
import { paste } from '../support/shell.js';
import { memberOf, unmanaged } from '../support/undeclared.js';

const { folder } = scratchFolder();
const { folder: cwd } = scratchFolder();
const HOSTILE = `-x' "$(touch pwned)" \`touch pwned\`; file://a =@b \\ é`;
const GROUP = '/subscriptions/s1/resourceGroups/rg';
const NSG = `${GROUP}/providers/Microsoft.Network/networkSecurityGroups/web`;
const VAULT = `${GROUP}/providers/Microsoft.KeyVault/vaults/keys`;
const USER = { name: 'deploy', arn: 'arn:aws:iam::123456789012:user/deploy' };

const live = (address) => findingOf(edited(address, { state: { size: 'small' }, live: { size: 'large' } }));
let stores = 0;

/** Opens the findings' cases and approves each for a revert. */
async function approved(findings, settings = {}, rest = {}) {
  const config = configWith({ production: false, applyGrace: '0s', ...settings });
  const store = openStore({ store: `${folder}/${++stores}` });
  const checks = new RecordedChecks(store, config.environments.get('prod'));
  await checks.check(at(0), findings, rest);
  const approve = ({ id, digest }, fields = {}) =>
    checks.send(
      'approve',
      { case: id, digest, path: 'revert-live', actor: 'lee', reason: 'r', caller: 'pat', ...fields },
      at(5),
    );
  for (const driftCase of checks.state.cases) expect(approve(driftCase)).toMatchObject({ accepted: true });
  const operator = { config, store, state: async () => ({ state: checks.state }) } as never;
  const [first] = checks.state.cases;
  const view = () => showCase(operator, 'prod', first.id, 'https://drift.example.com');
  return {
    view,
    step: async () => caseJson(await view()).nextStep as never,
    approve: (fields) => approve(first, fields),
  };
}

const stepFor = async (findings, settings = {}, rest = {}) => (await approved(findings, settings, rest)).step();

/** The arguments that each program gets from a real shell. */
async function wordsOf(commands, env = {}) {
  const programs = ['terraform', 'aws', 'az', 'grep', 'driftwarden'].map(
    (name) => `${name}() { printf '%s\\0' ${name} "$@" >&2; printf '\\1' >&2; }`,
  );
  const { stderr } = await paste([...programs, ...commands.map((line) => line.replaceAll(' | ', '; '))], {
    cwd,
    env: { ...process.env, ...env },
  });
  expect(readdirSync(cwd)).toEqual([]);
  return stderr
    .split('\x01')
    .slice(0, -1)
    .map((call) => call.split('\0').slice(0, -1));
}

describe('a targeted plan', () => {
  test("has the environment's settings and every approved revert, as text, and no secret", async () => {
    const address = `x.a[${JSON.stringify(HOSTILE)}]`;
    const backendConfig = {
      key: HOSTILE,
      access_key: CANARY,
      sse_customer_key: CANARY,
      address: `https://user:${CANARY}@state.example.com`,
    };
    const settings = { directory: 'a b', workspace: 'blue', varFiles: ['-p.tfvars'], backendConfigFiles: ['b.hcl'] };
    const step = await stepFor([live(address), live('x.b')], {
      ...settings,
      backendConfig,
      env: { TF_VAR_key: CANARY },
    });
    expect(JSON.stringify(step)).not.toContain(CANARY);
    expect(step.details).toContain('first set the variables that its plans get: TF_VAR_key');
    expect(step.commands.slice(0, 3).every((line) => line.startsWith('TF_WORKSPACE=blue '))).toBe(true);

    const given = { BACKEND_ACCESS_KEY: HOSTILE, BACKEND_SSE_CUSTOMER_KEY: '2', BACKEND_ADDRESS: '3' };
    const backend = ['b.hcl', `key=${HOSTILE}`, `access_key=${HOSTILE}`, 'sse_customer_key=2', 'address=3'];
    const terraform = ['terraform', '-chdir=a b'];
    const server = ['--server', 'https://drift.example.com'];
    expect(await wordsOf(step.commands, given)).toEqual([
      [...terraform, 'init', '-input=false', '-reconfigure', ...backend.map((text) => `-backend-config=${text}`)],
      [
        ...terraform,
        'plan',
        '-input=false',
        '-out=revert.tfplan',
        '-var-file=-p.tfvars',
        `-target=${address}`,
        '-target=x.b',
      ],
      [...terraform, 'show', '-json', 'revert.tfplan'],
      ['driftwarden', 'guard', '-', '--environment', 'prod', '--path', 'revert-live', ...server],
      [...terraform, 'apply', '-input=false', 'revert.tfplan'],
      ['driftwarden', 'verify', 'prod', '--wait', ...server],
    ]);
  });

  test("follows the cloud's calls in one list, which every case of it shows", async () => {
    const member = memberOf('aws_iam_user', USER, 'inline_policy', { name: 'p' });
    const fromMember = await stepFor([member, live('x.a')]);
    expect(fromMember.commands.slice(0, 3)).toEqual(
      ['aws sts', 'init', '-target=x.a'].map((text) => expect.stringContaining(text)),
    );
    expect((await stepFor([live('x.a'), member])).commands).toEqual(fromMember.commands);
  });

  test('takes the whole module of a secret key', async () => {
    const { commands } = await stepFor([{ ...live('x.a'), address: `module.m["${SENSITIVE} 1a2b3c"].x.a[0]` }]);
    expect(commands[1]).toMatch(/ -target=module\.m$/);
  });

  test.each([
    [{ action: 'replace', destructive: true }, 'destroys nothing'],
    [{ cause: 'mixed' }, 'covers no merged code'],
  ])('is not offered for %j', async (fields, why) => {
    expect(await stepFor([{ ...live('x.a'), ...fields }])).toMatchObject({
      summary: expect.stringContaining(why),
      commands: [expect.stringMatching(/^driftwarden verify/)],
    });
  });
});

test("a Bicep revert asks before it deploys, and no parameter's value is read as a file", async () => {
  const parameters = { motto: '@etc=@x', size: '-large' };
  const typed = { parameters: Object.entries(parameters).map(([name, value]) => ({ name, value })) };
  const step = await stepFor([live('x.a')], { engine: 'bicep', resourceGroup: 'rg', parameters }, typed);
  const [deployment, verify] = await wordsOf(step.commands);
  expect(deployment.slice(0, 4)).toEqual(['az', 'deployment', 'group', 'create']);
  expect(deployment.slice(-5)).toEqual([
    ...['--parameters', '{"motto":{"value":"\\u0040etc=\\u0040x"}}', '--parameters', 'size=-large'],
    '--confirm-with-what-if',
  ]);
  expect(verify[1]).toBe('verify');
});

describe("a cloud's call", () => {
  test.each([HOSTILE, '--help', 'file:///etc/hostname', '@file', 'a\nb\u202e'])(
    'on AWS holds %j as text',
    async (name) => {
      const { commands } = await stepFor([memberOf('aws_iam_user', USER, 'inline_policy', { name })]);
      expect(commands[0]).toMatch(/^[ -~]+$/);
      const [, account, call] = await wordsOf(commands);
      expect(account).toEqual(['grep', '-Fx', '--', '123456789012']);
      expect(call.slice(0, -1)).toEqual(['aws', 'iam', 'delete-user-policy', '--cli-input-json']);
      expect(JSON.parse(call.at(-1))).toEqual({ UserName: 'deploy', PolicyName: name });
    },
  );

  const inAzure = (id) => memberOf('azurerm_x', {}, 'member', { name: 'n' }, id);
  const RULE = `${NSG}/securityRules/${HOSTILE.replaceAll('/', '')}`;
  const ASSIGNMENT = `${NSG}/providers/Microsoft.Authorization/roleAssignments/a1`;
  test.each([
    [RULE, ['resource', 'delete', `--ids=${RULE}`, expect.stringMatching(/^--api-version=\d{4}-/)]],
    [ASSIGNMENT, ['role', 'assignment', 'delete', `--ids=${ASSIGNMENT}`]],
    [
      `${VAULT}/objectId/o1/applicationId/a1`,
      'keyvault delete-policy --subscription=s1 --resource-group=rg --name=keys --object-id=o1 --application-id=a1'.split(
        ' ',
      ),
    ],
  ])('on Azure removes %s', async (id, words) => {
    expect((await wordsOf((await stepFor([inAzure(id)])).commands))[0]).toEqual(['az', ...words]);
  });

  const attribute = memberOf('aws_s3_bucket', { bucket: 'b' }, 'policy', 'new');
  attribute.attributes[0].elements[0].state = 'old';
  test.each([
    ['a secret name', memberOf('aws_iam_user', USER, 'inline_policy', { name: SENSITIVE })],
    ['a secret member', memberOf('aws_security_group', { id: 'sg-1' }, 'ingress', SENSITIVE)],
    [
      'a secret port',
      memberOf('aws_security_group', { id: 'sg-1' }, 'ingress', {
        protocol: 'tcp',
        from_port: SENSITIVE,
        to_port: 1,
        self: true,
      }),
    ],
    ['an unknown account', memberOf('aws_iam_user', { name: 'deploy' }, 'inline_policy', { name: 'p' })],
    ['a value that replaced another', attribute],
    ['a value that az would read from a file', inAzure(`${VAULT}/objectId/@file`)],
    ['a name that a terminal would alter', inAzure(`${NSG}/securityRules/a\nb`)],
  ])('is not written with %s', async (_, finding) => {
    expect(await stepFor([finding])).toMatchObject({
      commands: [expect.stringMatching(/^driftwarden verify/)],
      details: expect.arrayContaining([expect.stringContaining('no command is known for it')]),
    });
  });

  test('deletes only the resources that a second person has named, also past the tenth', async () => {
    const findings = Array.from({ length: 12 }, (_, index) =>
      unmanaged('Microsoft.Compute/disks', `${GROUP}/providers/Microsoft.Compute/disks/d${index + 10}`),
    );
    const revert = await approved(findings);
    const { commands } = await revert.step();
    expect(commands).toEqual([expect.stringMatching(/^driftwarden approve .* --allow-destroy \S+d21 /)]);
    expect((await revert.view()).choices.second.destroys).toHaveLength(10);

    const allowDestroy = [findings[11].address];
    expect(revert.approve({ allowDestroy })).toMatchObject({ accepted: false });
    expect(revert.approve({ allowDestroy, actor: 'kim' })).toMatchObject({ accepted: true });
    expect((await revert.step()).commands.slice(0, -1)).toEqual([`az resource delete --ids=${allowDestroy[0]}`]);
  });
});
