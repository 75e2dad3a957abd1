import { chmodSync, existsSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import getPort from 'get-port';
import { parse } from 'yaml';
import { OidcServer } from '../../sandbox/oidc.js';
import { binary } from '../../sandbox/tools.js';
import { packageFile } from '../../src/infra/files/paths.js';
import { driftwarden, execute } from '../support/cli.js';
import { journey } from '../support/journey.js';
import { CANARY, data, file, localBackend, localProvider, secretVariable } from '../support/roots.js';
import { paste, terminalOf } from '../support/shell.js';
import { useStack } from '../support/stack.js';

const ACCOUNTS = { pipeline: { groups: ['ci'] }, ada: { groups: ['sre'] } };
const HOSTILE = `-x' "$(touch pwned)" \`touch pwned\`; file://a @b ##vso[task.complete] é`;
const example = (name) => packageFile(`examples/pipelines/${name}`);
const readExample = (name) => parse(readFileSync(example(name), 'utf8'));

const LATER = ['old', 'named', 'kept'].map((name) => data(name, 1)).join('');

let oidc, url, terminal, prod, twin;

/** `motd` depends on `base`, so a plan that targets it takes `base` in. */
const root = (name, { base = 1, motd = '"hello"' } = {}) =>
  localBackend(stack, name) +
  localProvider() +
  secretVariable +
  data('base', base) +
  file(stack, 'motd', `${motd}\n  depends_on = [terraform_data.base]`) +
  file(stack, 'secret', 'var.password') +
  `resource "local_file" "keyed" {
    for_each = toset([${JSON.stringify(HOSTILE)}, "plain"])
    filename = "${stack.folder}/\${each.key == "plain" ? "plain" : "hostile"}.txt"
    content  = each.key
  }\n`;

const stack = useStack(async () => {
  const port = await getPort();
  url = `http://127.0.0.1:${port}`;
  oidc = await OidcServer.start(ACCOUNTS, url);
  terminal = terminalOf(stack, { 'driftwarden-ci': `exec '${example('driftwarden-ci')}' "$@"` });
  prod = stack.repository('prod', {
    '.gitignore': '.terraform/\n*tfplan\ntargets.txt\n',
    'infra/main.tf': root('prod'),
    'infra/old.tf': LATER,
    'ci/driftwarden-ci': readFileSync(example('driftwarden-ci')),
  });
  chmodSync(join(prod.folder, 'ci/driftwarden-ci'), 0o755);
  twin = stack.repository('twin', { 'infra/main.tf': root('twin'), 'infra/old.tf': LATER });
  stack.config.console = { url, oidc: oidc.settings, access: { viewers: 'ci', approvers: 'sre' } };
  stack.environment('prod', { directory: 'infra', access: { requireSignIn: false } });
  stack.environment('vault', { access: { viewers: [], approvers: 'security' } });
  Object.assign(stack.workerEnv, oidc.env);
  await Promise.all([
    prod.apply({ directory: 'infra' }).then(() => twin.apply({ directory: 'infra' })),
    stack.start('up', '--port', String(port)),
  ]);
});
afterAll(() => oidc.stop());

const livePath = (name) => join(stack.folder, `${name}.txt`);
const isLive = (name) => existsSync(livePath(name));
const caseOf = ({ status }, part) =>
  status.cases.find(({ open, addresses }) => open && addresses.some((address) => address.includes(part)));
const revert = (environment, { id }) => stack.approve(environment, id, 'revert-live', '--caller', 'oncall');

async function planOf(repository, ...flags) {
  await repository.engine({ directory: 'infra' }, 'plan', '-out=tfplan', ...flags);
  return repository.engine({ directory: 'infra' }, 'show', '-json', 'tfplan');
}

/** As a pipeline: with a viewer's token, and with neither the configuration nor Temporal. */
async function guard(input, { environment = 'prod', flags = [], server = url, token = true } = {}) {
  const env = { HOME: stack.folder, DRIFTWARDEN_TOKEN: token ? await oidc.tokenOf('pipeline') : '' };
  const args = ['guard', '-', '--server', server, '--environment', environment, '--json', ...flags];
  const result = await driftwarden(args, { cwd: prod.folder, env, input });
  expect(result.all).not.toContain(CANARY);
  const refusals = (result.json().checks ?? []).flatMap(({ reason }) => reason ?? []).join('\n');
  return { ...result.json(), exit: result.code, refusals };
}

const runnerEnv = () => ({
  ...terminal.env,
  DRIFTWARDEN_SERVER: url,
  TOKEN_URL: `${oidc.settings.issuer}/token`,
  TOKEN_FOR: `resource=${oidc.settings.audience}`,
  CLIENT_ID: 'pipeline',
});
const SECRET = () => ({ CLIENT_SECRET: oidc.env.OIDC_SECRET });
const isOwnStep = (script) => script && !script.startsWith('npm install');
const literals = (variables) =>
  Object.fromEntries(Object.entries<string>(variables).filter(([, value]) => !value.includes('${{')));

/** Each example's script steps, with the shell that its service uses and the variables that its file gives. */
const EXAMPLES = {
  'GitHub Actions': () => {
    const { env, jobs } = readExample('github-actions.yml');
    return jobs.apply.steps
      .filter(({ run }) => isOwnStep(run))
      .map((step) => ({
        command: ['bash', '--noprofile', '--norc', '-eo', 'pipefail', '-c', step.run],
        env: { ...literals(env), ...(step.env?.CLIENT_SECRET && SECRET()) },
      }));
  },
  'GitLab CI': () => {
    const { variables, script } = readExample('gitlab-ci.yml')['apply-approved'];
    return [{ command: ['bash', '-eo', 'pipefail', '-c', script.join('\n')], env: { ...variables, ...SECRET() } }];
  },
  'Azure Pipelines': () => {
    const { variables, steps } = readExample('azure-pipelines.yml');
    const given = Object.fromEntries(variables.filter(({ name }) => name).map(({ name, value }) => [name, value]));
    return steps
      .filter(({ bash }) => isOwnStep(bash))
      .map((step) => ({
        command: ['bash', '--noprofile', '--norc', '-c', step.bash],
        env: { ...given, ...(step.env?.CLIENT_SECRET && SECRET()) },
      }));
  },
  Atlantis: () => {
    const { plan, apply } = readExample('atlantis-repos.yaml').workflows.guarded;
    const builtIn = {
      init: 'terraform init -input=false',
      plan: 'terraform plan -input=false -refresh -out "$PLANFILE"',
      apply: 'terraform apply -input=false "$PLANFILE"',
    };
    const cwd = join(prod.folder, 'infra');
    rmSync(join(terminal.bin, 'terraform1.15.5'), { force: true });
    symlinkSync(binary('terraform'), join(terminal.bin, 'terraform1.15.5'));
    const env = { PLANFILE: join(cwd, 'tfplan'), PROJECT_NAME: 'prod', ATLANTIS_TERRAFORM_VERSION: '1.15.5' };
    return [...plan.steps, ...apply.steps].map((step) => ({
      command: ['sh', '-c', step.run ?? builtIn[step]],
      env: { ...env, ...SECRET() },
      cwd,
    }));
  },
};

async function runExample(name) {
  let all = '';
  for (const { command, env, cwd = prod.folder } of EXAMPLES[name]()) {
    const result = await execute(command[0], command.slice(1), { cwd, env: { ...runnerEnv(), ...env } });
    all += result.all;
    if (result.code !== 0) return { code: result.code, all };
  }
  return { code: 0, all };
}

test("the examples pass their services' linter and schemas, and no script takes text from an event", async () => {
  const schema = (name, ...flags) => [binary('check-jsonschema'), '--builtin-schema', `vendor.${name}`, ...flags];
  const azure = ['--regex-variant', 'nonunicode', '--data-transform', 'azure-pipelines'];
  for (const [program, ...args] of [
    [binary('actionlint'), example('github-actions.yml')],
    schema('gitlab-ci', example('gitlab-ci.yml')),
    schema('azure-pipelines', ...azure, example('azure-pipelines.yml')),
  ])
    expect(await execute(program, args)).toMatchObject({ code: 0 });
  const scripts = Object.values(EXAMPLES).flatMap((steps) => steps().map(({ command }) => command.at(-1)));
  expect(scripts.filter((script) => /\$\{\{|\$\(|PAYLOAD|EVENT|COMMENT_ARGS|eval/.test(script))).toEqual([]);
});

describe('one environment and its pipeline', () => {
  const step = journey();
  let cases, whole;

  step('before any approval, every example is refused and applies nothing', async () => {
    for (const name of ['motd', 'secret', 'hostile']) rmSync(livePath(name));
    const report = await stack.check('prod');
    cases = Object.fromEntries(['motd', 'secret', 'keyed'].map((name) => [name, caseOf(report, name)]));
    for (const name of Object.keys(EXAMPLES)) {
      expect(await runExample(name)).toEqual({
        code: 2,
        all: expect.stringContaining(`${cases.motd.id} is not approved`),
      });
      expect(isLive('motd')).toBe(false);
    }
  });

  step('a plan passes only if each of its changes is approved', async () => {
    await revert('prod', cases.motd);
    whole = await planOf(prod);
    expect(await guard(whole)).toMatchObject({ exit: 2, approved: [{ address: 'local_file.motd' }] });
    const targeted = await planOf(prod, '-target=local_file.motd');
    expect(await guard(targeted)).toMatchObject({
      exit: 0,
      approved: [{ address: 'local_file.motd', case: cases.motd.id, path: 'revert-live' }],
    });
    expect((await guard(targeted, { flags: ['--path', 'import'] })).refusals).toContain('revert-live, not import');

    await stack.run('reject', 'prod', cases.motd.id, '--reason', 'not yet');
    expect(await guard(targeted)).toMatchObject({ exit: 2, refusals: expect.stringContaining('rejected') });
    for (const driftCase of Object.values(cases)) await revert('prod', driftCase);
    expect((await guard(whole)).exit).toBe(0);
  });

  step("another value, another secret, another action and another environment's plan are refused", async () => {
    const notApproved = { exit: 2, refusals: expect.stringContaining('not those that were approved') };
    expect(await guard(await planOf(prod, '-var=password=another-s3cret-value'))).toMatchObject(notApproved);
    writeFileSync(join(prod.folder, 'infra/main.tf'), root('prod', { motd: '"goodbye"' }));
    expect(await guard(await planOf(prod), { flags: ['--merged-code'] })).toMatchObject(notApproved);
    prod.git('checkout', '--quiet', 'infra/main.tf');
    expect(await guard(await planOf(twin))).toMatchObject({
      exit: 2,
      approved: [],
      refusals: expect.stringContaining("another environment's plan"),
    });
    expect((await guard(await planOf(prod, '-refresh-only'))).refusals).toContain('only refreshes the state');
    writeFileSync(livePath('motd'), 'hello');
    expect(await guard(await planOf(prod, '-replace=local_file.motd'))).toMatchObject(notApproved);
    rmSync(livePath('motd'));
  });

  step('it fails closed, hides what the token may not see, and sends no value', async () => {
    const failure = (message) => ({ exit: 1, error: { message: expect.stringContaining(message) } });
    expect(await guard(whole, { token: false })).toMatchObject(failure('Sign in'));
    expect(await guard(whole, { environment: 'vault' })).toMatchObject(failure('no environment "vault" that you may'));
    expect(await guard(whole, { flags: ['--allow', 'local_file.motd'] })).toMatchObject(failure('does not go with'));

    const port = await getPort();
    const server = `http://127.0.0.1:${port}`;
    let sent = '';
    const recorder = createServer(async (request, response) => {
      const body = await text(request);
      sent += request.url + body;
      const headers = { authorization: request.headers.authorization };
      const answer = await fetch(url + request.url, { method: request.method, headers, body: body || undefined });
      response.writeHead(answer.status, { 'content-type': 'application/json' }).end(await answer.text());
    }).listen(port, '127.0.0.1');
    expect((await guard(whole, { server })).exit).toBe(0);
    expect(sent).toContain('local_file.secret');
    for (const value of [CANARY, 'hello', stack.folder]) expect(sent).not.toContain(value);
    recorder.close().closeAllConnections();
    expect(await guard(whole, { server })).toMatchObject(failure('does not answer'));
  });

  step(
    'the printed commands stop at merged code that a target depends on, and otherwise revert all three',
    async () => {
      const { commands } = (await stack.json('show', 'prod', cases.motd.id)).nextStep;
      const inClone = { cwd: prod.folder, env: terminal.env };
      writeFileSync(join(prod.folder, 'infra/main.tf'), root('prod', { base: 2 }));
      expect(await paste(commands.slice(0, -1), inClone)).toMatchObject({
        code: 2,
        all: expect.stringContaining('no open case has this change'),
      });
      expect(isLive('motd')).toBe(false);
      const withCode = await prod.engine({ directory: 'infra' }, 'show', '-json', 'revert.tfplan');
      expect((await guard(withCode, { flags: ['--merged-code'] })).exit).toBe(0);
      prod.git('checkout', '--quiet', 'infra/main.tf');

      const path = `/environments/prod/cases/${cases.motd.id}`;
      const headers = { authorization: `Bearer ${await oidc.tokenOf('pipeline')}` };
      const { nextStep } = await (await fetch(`${url}/api${path}`, { headers })).json();
      expect(nextStep.commands.slice(0, 2)).toEqual(commands.slice(0, 2));
      expect(nextStep.commands[2]).toContain(`--server ${url}`);
      expect(await (await fetch(url + path, { headers })).text()).toContain('-out=revert.tfplan');

      const printed = (await stack.run('show', 'prod', cases.motd.id)).stdout;
      for (const line of commands) expect(printed).toContain(line);
      expect(await paste(commands.slice(0, -1), inClone)).toMatchObject({ code: 0 });
      expect(await paste(commands.slice(-1), { cwd: stack.folder, env: terminal.env })).toMatchObject({ code: 0 });
      expect((await stack.status('prod')).phase).toBe('verified');
      expect(prod.git('status', '--porcelain')).toBe('');
    },
  );

  step('every example applies an approved revert', async () => {
    rmSync(livePath('hostile'));
    await revert('prod', caseOf(await stack.check('prod'), 'keyed'));
    for (const name of Object.keys(EXAMPLES)) {
      rmSync(livePath('hostile'), { force: true });
      expect({ name, ...(await runExample(name)) }).toMatchObject({ name, code: 0 });
      expect(readFileSync(livePath('hostile'), 'utf8')).toBe(HOSTILE);
    }
    expect(prod.git('status', '--porcelain')).toBe('');
    expect((await stack.json('verify', 'prod', '--wait')).status.phase).toBe('verified');
  });

  step('a destroy passes only after its second approval, beside a move, an import and a forget', async () => {
    prod.commit({
      'infra/old.tf': `
        resource "terraform_data" "taken" {}
        import {
          to = terraform_data.taken
          id = "taken"
        }
        ${data('renamed', 1)}
        moved {
          from = terraform_data.named
          to   = terraform_data.renamed
        }
        removed {
          from = terraform_data.kept
          lifecycle { destroy = false }
        }\n`,
    });
    const report = await stack.check('prod');
    expect(report.findings.map(({ action }) => action).sort()).toEqual(['delete', 'forget', 'import', 'move']);
    const { id } = caseOf(report, 'old');
    await stack.approve('prod', caseOf(report, 'taken').id, 'apply-code');
    await stack.approve('prod', id, 'apply-code');
    const plan = await planOf(prod);
    expect(await guard(plan, { flags: ['--merged-code'] })).toMatchObject({
      exit: 2,
      refusals: expect.stringContaining('only one of its two approvals'),
    });
    await stack.second('prod', id);
    expect(await runExample('GitLab CI')).toMatchObject({ code: 0, all: expect.stringContaining('1 destroyed') });
    expect((await stack.json('verify', 'prod', '--wait')).status.phase).toBe('verified');
    expect((await guard(plan)).exit).toBe(2);
    expect(stack.printed + stack.storedText()).not.toContain(CANARY);
  });
});

test.each([
  ['opentofu', 'tofu'],
  ['terragrunt', 'terragrunt'],
])("%s: a revert's commands work in a fresh clone, with the environment's own settings", async (engine, program) => {
  const code =
    localProvider() + `variable "text" {}\n${file(stack, engine, 'var.text')}${file(stack, `${engine}_other`)}`;
  const states = join(stack.folder, `${engine} states`);
  const directory = "env/it's here";
  const own =
    engine === 'opentofu'
      ? {
          files: { 'backend.tf': 'terraform {\n  backend "local" {}\n}\n', 'blue.tfvars': 'text = "blue"\n' },
          settings: { workspace: 'blue', varFiles: ['blue.tfvars'], backendConfig: { workspace_dir: states } },
          apply: {
            env: { TF_WORKSPACE: 'blue' },
            initFlags: [`-backend-config=workspace_dir=${states}`],
            flags: ['-var-file=blue.tfvars'],
          },
        }
      : {
          files: { 'backend.tf': localBackend(stack, engine), 'terragrunt.hcl': 'inputs = { text = "blue" }\n' },
          settings: {},
          apply: {},
        };
  const files = Object.entries({ 'main.tf': code, ...own.files }).map(([name, text]) => [`${directory}/${name}`, text]);
  const repository = stack.repository(engine, {
    '.gitignore': '.terraform/\n.terragrunt-cache/\n',
    ...Object.fromEntries(files),
  });
  await repository.apply({ engine: program, directory, ...own.apply });
  stack.environment(engine, { engine, directory, access: { requireSignIn: false }, ...own.settings });
  for (const name of [engine, `${engine}_other`]) rmSync(livePath(name));
  const report = await stack.check(engine);
  const [first, other] = report.status.cases.sort((a, b) => a.addresses[0].length - b.addresses[0].length);

  const clone = join(stack.folder, `${engine}-clone`);
  repository.git('clone', '--quiet', '.', clone);
  const inClone = { cwd: clone, env: terminal.env };
  expect(await paste((await revert(engine, first)).nextStep.commands.slice(0, -1), inClone)).toMatchObject({ code: 0 });
  expect([readFileSync(livePath(engine), 'utf8'), isLive(`${engine}_other`)]).toEqual(['blue', false]);
  await stack.check(engine);
  expect(await paste((await revert(engine, other)).nextStep.commands.slice(0, -1), inClone)).toMatchObject({ code: 0 });
  expect((await stack.json('verify', engine, '--wait')).status.phase).toBe('verified');
});
