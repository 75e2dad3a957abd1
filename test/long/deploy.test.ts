import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:https';
import { join } from 'node:path';
import getPort from 'get-port';
import { decodeJwt } from 'jose';
import { parse, stringify } from 'yaml';
import { createCertificate } from '../../sandbox/azure/certificate.js';
import { serve } from '../../sandbox/loopback.js';
import { OidcServer } from '../../sandbox/oidc.js';
import { until } from '../../sandbox/processes.js';
import { binary, versionOf } from '../../sandbox/tools.js';
import { packageFile } from '../../src/infra/files/paths.js';
import { execute } from '../support/cli.js';
import { Visitor } from '../support/http.js';
import { buildImage, Container, link, writeFile } from '../support/image.js';
import { journey } from '../support/journey.js';
import { Kubernetes } from '../support/kubernetes.js';
import { data, localBackend, startGate } from '../support/roots.js';
import { useStack } from '../support/stack.js';

const sha256 = (text) => createHash('sha256').update(text).digest('hex');
const cleanUps = [];
let releases, buildArgs, building;

/** GitHub's releases. Each download is a script that starts the real program. */
async function startReleases() {
  const terragrunt = `#!/bin/sh\nexec ${binary('terragrunt')} "$@"\n`;
  const bicep = `#!/bin/sh\nexec ${stack.folder}/bin/bicep "$@"\n`;
  const release = `/gruntwork-io/terragrunt/releases/download/v${versionOf('terragrunt')}`;
  const files = {
    [`${release}/terragrunt_linux_amd64`]: terragrunt,
    [`${release}/terragrunt_linux_arm64`]: 'not what was released',
    [`${release}/SHA256SUMS`]: ['amd64', 'amd64.tar.gz', 'arm64']
      .map((end) => `${sha256(terragrunt)}  terragrunt_linux_${end}\n`)
      .join(''),
    [`/Azure/bicep/releases/download/v${versionOf('bicep')}/bicep-linux-x64`]: bicep,
  };
  releases = await serve(async ({ url }, response) => void response.writeHead(files[url] ? 200 : 404).end(files[url]));
  buildArgs = {
    TARGETARCH: 'amd64',
    GITHUB_URL: releases.origin,
    BICEP_VERSION: versionOf('bicep'),
    BICEP_SHA256_AMD64: sha256(bicep),
  };
  cleanUps.push(releases.stop);
}

const stack = useStack(
  async () => {
    await startReleases();
    const dynamic = Object.entries(parse(readFileSync(packageFile('temporal-config/dynamic.yaml'), 'utf8')));
    await stack.startTemporal(
      '--namespace=cluster',
      ...dynamic.map(([key, [{ value }]]) => `--dynamic-config-value=${key}=${value}`),
    );
  },
  async () => {
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
  },
);

const theImage = () => (building ??= buildImage(join(stack.folder, 'image'), buildArgs));
const environment = (settings) => ({
  engine: 'terraform',
  schedule: stack.never,
  owner: 'team',
  applyGrace: '0s',
  quietPeriod: '0s',
  ...settings,
});
const QUIET = { watchInterval: '0', prices: { enabled: false } };

/** The worker finds the drift, somebody approves in the console, the pipeline applies, and the worker verifies. */
async function reconcile(name, worker, visitor, apply) {
  const checked = await worker.exec('driftwarden', 'check', name, '--wait', '--json');
  expect(checked).toMatchObject({ code: 2 });
  const [{ id, digest }] = checked.json().status.cases;
  const path = `/api/environments/${name}/cases/${id}`;
  expect(await visitor.post(`${path}/approve`, { path: 'apply-code', reason: 'agreed', digest })).toMatchObject({
    status: 200,
  });
  await apply();
  expect(await worker.exec('driftwarden', 'verify', name, '--wait')).toMatchObject({ code: 0 });
  const { phase, timeline } = (await worker.exec('driftwarden', 'show', name, id, '--json')).json();
  return { phase, approver: timeline.find(({ type }) => type === 'approved').actor };
}

describe('the Dockerfile', () => {
  test('its image has the four engines, and the Node line that CI tests', async () => {
    const image = await theImage();
    expect(image.base).toMatch(new RegExp(`^node:${parseInt(versionOf('node'))}-`));
    const names = {
      terraform: 'Terraform v',
      tofu: 'OpenTofu v',
      terragrunt: 'terragrunt version',
      bicep: 'Bicep CLI version',
    };
    for (const [program, name] of Object.entries(names))
      expect(
        (await execute(join(image.root, 'usr/local/bin', program), ['--version'], { env: stack.machine.env })).stdout,
      ).toContain(name);
    expect(existsSync(join(image.root, 'app/node_modules/jest'))).toBe(false);
  });

  test.each([
    ['Terragrunt', { TARGETARCH: 'arm64' }, 'terragrunt_linux_arm64: FAILED'],
    ['Bicep', { BICEP_SHA256_AMD64: undefined }, 'bicep-linux-x64: FAILED'],
  ])('a download of %s that has another checksum stops the build', async (name, changed, message) => {
    await expect(buildImage(join(stack.folder, name), { ...buildArgs, ...changed }, 'downloads')).rejects.toThrow(
      message,
    );
  });
});

test("compose's worker and console take a Terragrunt unit's drift to verified", async () => {
  const image = await theImage();
  const folder = join(stack.folder, 'compose');
  const main = `variable "size" {}\n${localBackend(stack, 'unit')}${data('a', 'var.size')}`;
  const repository = stack.repository('unit', { 'main.tf': main, 'terragrunt.hcl': '' });
  const environments = { unit: environment({ engine: 'terragrunt', repo: repository.folder }) };
  writeFile(join(folder, 'driftwarden.yaml'), stringify({ ...QUIET, environments }));
  writeFile(join(folder, 'worker.env'), 'TF_VAR_size=3\n');
  const options = { cwd: packageFile('.'), env: { DRIFTWARDEN_CONFIG_FOLDER: folder, DRIFTWARDEN_ACTOR: 'sam' } };
  const { services } = (await execute(binary('docker-compose'), ['config', '--format', 'json'], options)).json();
  const ports = {
    7233: stack.machine.env.TEMPORAL_ADDRESS.split(':')[1],
    7470: await getPort(),
    9100: await getPort(),
  };

  const setUp = services['temporal-namespace'];
  const script = setUp.command[0].replace(setUp.volumes[0].target, setUp.volumes[0].source);
  expect(await execute(setUp.entrypoint[0], [script], { env: stack.machine.env })).toMatchObject({ code: 0 });

  async function start(name) {
    const { volumes, environment: env, command, healthcheck, network_mode: network } = services[name];
    const root = join(stack.folder, name);
    for (const { type, source, target } of volumes) {
      const path = type === 'bind' ? source : join(stack.folder, 'volumes', source);
      mkdirSync(path, { recursive: true });
      link(path, join(root, target));
    }
    // A service's name resolves only on compose's own network, and a published port only on the host's.
    const [{ host_ip: host, published, target }] = services.temporal.ports;
    expect(env.TEMPORAL_ADDRESS).toBe(network === 'host' ? `${host}:${published}` : `temporal:${target}`);
    const translate = (text) =>
      text
        .replace(/^\/config/, `${root}$&`)
        .replace(/^temporal:/, '127.0.0.1:')
        .replace(/(?<=^|[=:])(?:7233|7470|9100)\b/, (port) => ports[port]);
    const container = new Container(image, translate, { HOME: root, ...env }).start(command ?? undefined);
    cleanUps.push(() => container.stop());
    const probe = healthcheck?.test.slice(1) ?? image.healthcheck;
    await container.untilHealthy(async () => (await container.exec(...probe)).code === 0);
    return { container, probe };
  }
  const started = [await start('worker'), await start('console')];
  const visitor = new Visitor(`http://127.0.0.1:${ports[7470]}`);
  expect((await visitor.get('/assets/inter.woff2')).status).toBe(200);
  const apply = () => repository.apply({ engine: 'tofu', env: { TF_VAR_size: '3' } });
  expect(await reconcile('unit', started[0].container, visitor, apply)).toEqual({ phase: 'verified', approver: 'sam' });
  for (const { container, probe } of started) {
    expect(await container.stop()).toBe(0);
    expect((await container.exec(...probe)).code).toBe(1);
  }
});

describe('the chart, in a namespace with the restricted Pod Security level', () => {
  const step = journey();
  const QUEUE = 'EU: $(POD_IP)';
  const URL = 'https://drift.example.com';
  let cluster, repository, gate, oidc, config, values, running;

  /** Over HTTPS, with a certificate that only `extraCa` makes git trust. */
  async function serveRepository(certificate) {
    const server = createServer(certificate, async ({ url }, response) => {
      const content = await readFile(join(repository.folder, url.split('?')[0])).catch(() => undefined);
      response.writeHead(content ? 200 : 404).end(content);
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    cleanUps.push(() => server.close().closeAllConnections());
    repository.git('update-server-info');
    return `https://127.0.0.1:${server.address().port}/.git`;
  }

  /** It gives the pods, once those of the new revision have been admitted. */
  async function release(command, podCount) {
    const files = { config: join(stack.folder, 'config.yaml'), values: join(stack.folder, 'values.yaml') };
    writeFile(files.config, stringify(config));
    writeFile(files.values, JSON.stringify(values));
    const before = (await cluster.list('pods')).map(({ metadata }) => metadata.annotations['checksum/config']);
    const result = await cluster.helm(
      command,
      'dw',
      packageFile('chart'),
      `--values=${files.values}`,
      `--set-file=config=${files.config}`,
    );
    expect(result).toMatchObject({ code: 0, stderr: '' });
    const pods = await until('the pods', async () => {
      const found = (await cluster.list('pods')).filter(
        ({ metadata }) => !before.includes(metadata.annotations['checksum/config']),
      );
      return found.length === podCount && found;
    });
    return { notes: result.stdout, pods };
  }

  async function run(pods, name) {
    const pod = pods.find(({ metadata }) => metadata.name.startsWith(name));
    const started = await cluster.runPod(pod, await theImage());
    cleanUps.push(() => started.container.stop());
    expect([await started.passes('readinessProbe'), await started.passes('livenessProbe')]).toEqual([true, true]);
    return { ...started, pod };
  }

  step.setUp(async () => {
    const folder = join(stack.folder, 'kubernetes');
    mkdirSync(folder);
    const certificate = await createCertificate(folder, '127.0.0.1');
    cluster = new Kubernetes(folder, 'drift');
    await cluster.start(certificate.file);
    gate = await startGate();
    oidc = await OidcServer.start({ ada: { groups: ['sre'] } }, URL);
    cleanUps.push(gate.close, () => oidc.stop());
    repository = stack.repository('prod', {
      'main.tf': `variable "size" {}\n${localBackend(stack, 'prod')}${gate.hcl}${data('a', 'var.size')}`,
    });
    await cluster.api('configmaps', { metadata: { name: 'company' }, data: { 'root.pem': certificate.cert } });
    await cluster.api('secrets', { metadata: { name: 'prod' }, stringData: { size: '3' } });
    await cluster.api('secrets', { metadata: { name: 'sign-in' }, stringData: oidc.env });
    config = {
      ...QUIET,
      environments: { prod: environment({ repo: await serveRepository(certificate), taskQueue: QUEUE }) },
    };
    values = {
      image: { repository: 'registry.example.com/driftwarden' },
      temporal: { address: stack.machine.env.TEMPORAL_ADDRESS, namespace: 'cluster' },
      storeClaim: 'store',
      extraCa: { configMap: 'company', key: 'root.pem' },
      // Nothing listens there, so whatever goes to the proxy fails.
      proxy: { https: `http://127.0.0.1:${await getPort()}` },
      queues: {
        [QUEUE]: { secretEnv: { TF_VAR_size: { secret: 'prod', key: 'size' } }, env: { NOTE: '$(POD_IP) $$' } },
      },
    };
  });

  step('it installs a worker for each queue, and a console that has no sign-in stays inside its pod', async () => {
    const { pods, notes } = await release('install', 3);
    const bare = { metadata: { name: 'bare' }, spec: { ...pods[0].spec, securityContext: {} } };
    await expect(cluster.api('pods', bare)).rejects.toThrow('violates PodSecurity');
    expect(await cluster.list('services')).toEqual([]);

    const { root, pod, container } = await run(pods, 'dw-worker-driftwarden');
    const subject = 'system:serviceaccount:drift:dw-worker-driftwarden';
    const claimsOf = (cloud) => decodeJwt(readFileSync(join(root, 'var/run/secrets/oidc', cloud), 'utf8'));
    expect(claimsOf('aws')).toMatchObject({ sub: subject, aud: ['sts.amazonaws.com'] });
    expect(claimsOf('azure')).toMatchObject({ sub: subject, aud: ['api://AzureADTokenExchange'] });
    expect(notes).toContain(subject);
    expect(JSON.stringify(pod)).not.toContain('TF_VAR_size');

    const site = await run(pods, 'dw-console');
    expect(await new Visitor(`http://127.0.0.1:${site.port}`).json('/api/me')).toMatchObject({
      name: 'kubectl-port-forward',
    });
    await expect(fetch(site.originOf('http'))).rejects.toMatchObject({ cause: { code: 'ECONNREFUSED' } });
    expect(existsSync(join(site.root, 'var/run/secrets/oidc'))).toBe(false);
    expect(await Promise.all([site.container.stop(), container.stop()])).toEqual([0, 0]);
  });

  step('an upgrade adds sign-in, a Service and an Ingress, and its pods take a drift to verified', async () => {
    config.console = { url: URL, oidc: oidc.settings, access: { approvers: ['sre'] } };
    values.console = { envFromSecrets: ['sign-in'], ingress: { enabled: true } };
    const { pods } = await release('upgrade', 3);
    const [ingress] = await cluster.list('ingresses', 'apis/networking.k8s.io/v1');
    const [{ host, http }] = ingress.spec.rules;
    const { name, port } = http.paths[0].backend.service;
    const { selector, ports } = (await cluster.api(`services/${name}`)).spec;
    const selected = pods.filter(({ metadata }) =>
      Object.entries(selector).every(([key, value]) => metadata.labels[key] === value),
    );
    expect(selected).toHaveLength(1);

    const [worker, site] = await Promise.all([run(pods, 'dw-worker-eu'), run(selected, '')]);
    running = worker;
    expect((await worker.container.exec('printenv', 'NOTE')).stdout).toBe('$(POD_IP) $$\n');
    const origin = site.originOf(ports.find((candidate) => candidate.name === port.name).targetPort);
    expect((await new Visitor(origin, { host }).get('/api/me')).status).toBe(401);
    const token = await oidc.tokenWith({ sub: 'ada', email: 'ada@example.com', email_verified: true, groups: ['sre'] });
    const visitor = new Visitor(origin, { host, authorization: `Bearer ${token}` });
    const apply = () => repository.apply({ env: { TF_VAR_size: '3' } });
    expect(await reconcile('prod', worker.container, visitor, apply)).toEqual({
      phase: 'verified',
      approver: expect.stringContaining('ada'),
    });
  });

  step('a worker that is stopped during a plan waits for the lock to be released', async () => {
    const isLocked = () => existsSync(join(stack.folder, '.prod.tfstate.lock.info'));
    const work = join(running.root, 'config/.driftwarden/work');
    const outputs = () => readdirSync(work, { recursive: true }).filter((name) => /\/std(?:out|err)$/.test(name));
    gate.held = true;
    await running.container.exec('driftwarden', 'check', 'prod');
    await gate.reached();
    const stopped = running.container.stop();
    await until('the interrupt', () =>
      outputs().some((name) => readFileSync(join(work, name), 'utf8').includes('Interrupt received')),
    );
    expect([running.container.isRunning, isLocked(), await running.passes('readinessProbe')]).toEqual([
      true,
      true,
      false,
    ]);
    gate.open();
    expect([await stopped, isLocked()]).toEqual([0, false]);
  });

  step('an uninstall leaves only what the user made', async () => {
    expect(await cluster.helm('uninstall', 'dw')).toMatchObject({ code: 0 });
    await until('the pods to go', async () => (await cluster.list('pods')).length === 0);
    const left = await Promise.all(
      ['configmaps', 'secrets', 'services', 'serviceaccounts'].map((kind) => cluster.list(kind)),
    );
    expect(left.flat().map(({ metadata }) => metadata.name)).toEqual(['company', 'prod', 'sign-in']);
  });
});
