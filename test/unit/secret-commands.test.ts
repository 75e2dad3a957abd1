import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseConfig } from '../../src/config/load.js';
import { fetchSecrets } from '../../src/modules/engines/secret-commands.js';

const folder = realpathSync(mkdtempSync(join(tmpdir(), 'driftwarden-')));
const checkout = join(folder, 'checkout');
mkdirSync(checkout);
afterAll(() => rmSync(folder, { recursive: true }));

const SECRET = 'plum-walrus-71';

function environmentWith(secrets, more = {}) {
  const prod = {
    engine: 'terraform',
    repo: 'https://git.example.com/a/b',
    schedule: '@daily',
    owner: 'team',
    secrets,
    ...more,
  };
  return parseConfig(JSON.stringify({ environments: { prod } }), join(folder, 'c.yaml')).environments.get('prod');
}

const fetched = (secrets, more = {}, parentEnv = {}) =>
  fetchSecrets({
    environment: environmentWith(secrets, more),
    checkout,
    parentEnv: { PATH: process.env.PATH, ...parentEnv },
    signal: new AbortController().signal,
    progress: () => undefined,
  });

const printing = (text, settings = {}) => ({ command: ['printf', '%s', text], ...settings });

function script(name, body) {
  writeFileSync(join(folder, name), `#!/bin/sh\n${body}\n`, { mode: 0o700 });
  return { command: [`./${name}`] };
}

test.each([
  ['A=pa#ss = word\n', { A: 'pa#ss = word' }],
  ['\uFEFF# note\r\n\r\nexport A="x\\ny\\"z"\r\nB=\'one\r\ntwo\'\r\nC=', { A: 'x\ny"z', B: 'one\ntwo', C: '' }],
  ['\n{"A": "x", "B": 12345678901234567890, "C": null}\n', { A: 'x', B: '12345678901234567890' }],
  ['{"A": {"user": "x"}, "B": true}', { A: '{"user":"x"}', B: 'true' }],
  ['TF_VAR_path=x\nTF_TOKEN_a_example_com=y', { TF_VAR_path: 'x', TF_TOKEN_a_example_com: 'y' }],
])('the output %j gives %j', async (text, variables) => {
  expect((await fetched([printing(text)])).variables).toEqual(variables);
});

test('every value is a secret, whatever its name, and so is one that a later command replaces', async () => {
  const commands = [printing(`colour=${SECRET}`, { prefix: 'TF_VAR_' }), printing('TF_VAR_colour=second-value')];
  expect(await fetched(commands)).toEqual({
    variables: { TF_VAR_colour: 'second-value' },
    values: [SECRET, 'second-value'],
  });
});

test.each([
  [`Key  Value\npassword  ${SECRET}`, /neither one JSON object nor/],
  [`{"A": "${SECRET}"`, /neither one JSON object nor/],
  ['', /printed no variable/],
  [`{"${SECRET} x": "1"}`, /a name that no variable can have/],
  [`{"A": "${SECRET}\\u0000"}`, /null byte/],
  ...['TF_CLI_ARGS_plan', 'TF_LOG', 'tg_all', 'NODE_OPTIONS', 'REPO_TOKEN'].map((name) => [
    `${name}=${SECRET}`,
    /is never passed/,
  ]),
  ...['AWS_ACCESS_KEY_ID', 'aws_profile', 'AWS_CONFIG_FILE', 'AWS_ENDPOINT_URL', 'ARM_CLIENT_SECRET'].map((name) => [
    `${name}=${SECRET}`,
    /the plan's identity/,
  ]),
  ...['PATH', 'LD_PRELOAD', 'GIT_SSH_COMMAND', 'TF_CLI_CONFIG_FILE', 'TF_WORKSPACE', 'https_proxy'].map((name) => [
    `${name}=${SECRET}`,
    /chooses what runs/,
  ]),
  [`REGION=${SECRET}`, /"env" sets too/],
])('the output %j is refused, and not quoted', async (text, problem) => {
  const error = await fetched([printing(text)], { repoTokenEnv: 'REPO_TOKEN', env: { REGION: 'x' } }).catch((e) => e);
  expect(error.message).toMatch(problem);
  expect(error.message + JSON.stringify(error)).not.toContain(SECRET);
});

test('nothing that a failed command printed is shown, and a network fault is retried', async () => {
  const failing = script('failing', `echo A=${SECRET}; echo "${SECRET}: connection refused" >&2; exit 3`);
  const error = await fetched([failing]).catch((e) => e);
  expect(error).toMatchObject({ message: expect.stringMatching(/exited 3/), details: { transient: true } });
  expect(error.message + JSON.stringify(error)).not.toContain(SECRET);
});

test.each(['sleep 600', 'echo A=1; sleep 600 &'])('"%s" is stopped at the time limit', async (body) => {
  await expect(fetched([{ ...script('slow', body), timeout: '1s' }])).rejects.toThrow(/within its timeout of 1s/);
});

test.each([
  ['vault kv get', /must be a list/],
  [[], /must start with a program/],
  [['terraform', 'apply'], /the word "apply"/],
  [['timeout', '60', 'tofu', 'plan', '-destroy'], /the word "-destroy"/],
  [['sops', 'exec-env', 'a.env', 'cd x;terraform apply'], /the word "apply"/],
  [['/bin/bash', '-c', 'true'], /must not start with bash/],
  [['python3.12', 'a.py'], /must not start with python3.12/],
])('the configuration may not have the command %j', (command, problem) => {
  expect(() => environmentWith([{ command }])).toThrow(problem);
});

test("a command has its own variables and the plan's identity, and none of the worker's tokens", async () => {
  const showing = { ...script('showing', 'echo "SEEN=$SOPS_AGE_KEY,$OTHER,$REPO_TOKEN,$AWS_SECRET_ACCESS_KEY,$PWD"') };
  const { variables } = await fetched(
    [{ ...showing, passEnv: ['SOPS_*', 'REPO_TOKEN'] }],
    { repoTokenEnv: 'REPO_TOKEN', identity: { aws: { roleArn: 'arn:aws:iam::123456789012:role/plan' } } },
    { SOPS_AGE_KEY: 'key', OTHER: 'other', REPO_TOKEN: 'token', AWS_SECRET_ACCESS_KEY: 'static' },
  );
  expect(variables).toEqual({ SEEN: `key,,,,${folder}` });
});

test('a checkout gives a command its input, and never its program', async () => {
  writeFileSync(join(checkout, 'own'), '#!/bin/sh\necho A=checkout\n', { mode: 0o700 });
  await expect(fetched([{ command: ['./own'] }])).rejects.toThrow(/was not found on the worker/);
  await expect(fetched([{ command: ['own'] }], {}, { PATH: '.:' })).rejects.toThrow(/was not found on the worker/);
  await expect(fetched([{ command: ['./checkout/own'] }])).rejects.toThrow(/a pull request could replace it/);

  writeFileSync(join(checkout, 'values.env'), 'A=1');
  const reading = (input) => fetched([{ command: ['cat', '/dev/stdin'], input }]);
  expect((await reading('values.env')).variables).toEqual({ A: '1' });
  writeFileSync(join(folder, 'outside.env'), 'A=2');
  symlinkSync('../outside.env', join(checkout, 'link.env'));
  await expect(reading('link.env')).rejects.toThrow(/the repository has no link.env/);
});
