import { randomInt, randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import getPort from 'get-port';
import { Agent, fetch } from 'undici';
import { Supervised, until } from '../../sandbox/processes.js';
import { binary, binFolder } from '../../sandbox/tools.js';
import { execute } from './cli.js';
import { Container, link, writeFile } from './image.js';

/** A real API server, etcd and controllers on loopback. There is no node, so `runPod` does a kubelet's work. */
export class Kubernetes {
  private readonly token = randomUUID();
  private origin: string;
  private dispatcher: Agent;

  constructor(
    private readonly folder: string,
    readonly namespace: string,
  ) {}

  async start(certificateFile) {
    const { folder, token } = this;
    const keyFile = join(dirname(certificateFile), 'key.pem');
    const [clients, peers, port] = [await getPort(), await getPort(), await getPort()];
    this.origin = `https://127.0.0.1:${port}`;
    this.dispatcher = new Agent({ connect: { ca: readFileSync(certificateFile) } });
    writeFile(join(folder, 'tokens.csv'), `${token},admin,admin,system:masters\n`);
    const kubeconfig = {
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [{ name: 'test', cluster: { server: this.origin, 'certificate-authority': certificateFile } }],
      users: [{ name: 'test', user: { token } }],
      contexts: [{ name: 'test', context: { cluster: 'test', user: 'test', namespace: this.namespace } }],
      'current-context': 'test',
    };
    writeFile(join(folder, 'kubeconfig'), JSON.stringify(kubeconfig));
    const serve = (program, flags) =>
      new Supervised([program, ...Object.entries(flags).map(([name, value]) => `--${name}=${value}`)], {
        folder,
        cwd: folder,
        env: {},
      });
    const etcd = `http://127.0.0.1:${clients}`;
    serve(binary('etcd'), {
      'listen-client-urls': etcd,
      'advertise-client-urls': etcd,
      'listen-peer-urls': `http://127.0.0.1:${peers}`,
    });
    const server = serve(binary('kube-apiserver'), {
      'etcd-servers': etcd,
      'bind-address': '127.0.0.1',
      'advertise-address': '127.0.0.1',
      'endpoint-reconciler-type': 'none',
      'secure-port': port,
      'tls-cert-file': certificateFile,
      'tls-private-key-file': keyFile,
      'token-auth-file': 'tokens.csv',
      'authorization-mode': 'RBAC',
      'service-account-issuer': this.origin,
      'service-account-key-file': keyFile,
      'service-account-signing-key-file': keyFile,
      'service-cluster-ip-range': '10.96.0.0/24',
    });
    await until('the API server', () => {
      if (!server.isRunning) throw new Error(server.output);
      return this.call('/readyz').then(
        ({ ok }) => ok,
        () => false,
      );
    });
    serve(join(binFolder('kube-apiserver'), 'kube-controller-manager'), {
      kubeconfig: 'kubeconfig',
      'secure-port': 0,
      'leader-elect': false,
      controllers: 'deployment,replicaset,garbagecollector',
    });
    const labels = {
      'pod-security.kubernetes.io/enforce': 'restricted',
      'pod-security.kubernetes.io/warn': 'restricted',
    };
    await this.call('/api/v1/namespaces', { metadata: { name: this.namespace, labels } });
  }

  call(path, body = undefined) {
    const headers = { authorization: `Bearer ${this.token}`, 'content-type': 'application/json' };
    const { dispatcher } = this;
    return fetch(this.origin + path, {
      dispatcher,
      headers,
      method: body ? 'POST' : 'GET',
      body: JSON.stringify(body),
    });
  }

  /** Reads from the namespace, or with a body creates there. */
  async api(path, body = undefined, group = 'api/v1') {
    const response = await this.call(`/${group}/namespaces/${this.namespace}/${path}`, body);
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  }

  async list(kind, group = undefined) {
    return (await this.api(kind, undefined, group)).items;
  }

  helm(...args) {
    return execute(binary('helm'), args, { env: { HOME: this.folder, KUBECONFIG: join(this.folder, 'kubeconfig') } });
  }

  private async readSecret(name) {
    const { data } = await this.api(`secrets/${name}`);
    return Object.fromEntries(Object.entries(data).map(([key, value]) => [key, atob(value)]));
  }

  private async filesOf({ configMap, secret, projected }, account) {
    if (secret) return this.readSecret(secret.secretName);
    if (configMap) {
      const { data } = await this.api(`configmaps/${configMap.name}`);
      return configMap.items ? Object.fromEntries(configMap.items.map(({ key, path }) => [path, data[key]])) : data;
    }
    const files = {};
    for (const { serviceAccountToken } of projected?.sources ?? []) {
      const { path, audience, expirationSeconds } = serviceAccountToken;
      const request = { spec: { audiences: [audience], expirationSeconds } };
      files[path] = (await this.api(`serviceaccounts/${account}/token`, request)).status.token;
    }
    return files;
  }

  /** Starts a pod's containers as processes, and waits for its startup probe. Its IP is one of loopback's many. */
  async runPod({ metadata, spec }, image) {
    const root = join(this.folder, metadata.name);
    const ip = `127.${randomInt(1, 255)}.${randomInt(255)}.${randomInt(1, 255)}`;
    const mounts = [...(spec.initContainers ?? []), ...spec.containers].flatMap(({ volumeMounts }) => volumeMounts);
    for (const { name, mountPath } of mounts) {
      const volume = spec.volumes.find((candidate) => candidate.name === name);
      const claim = volume.persistentVolumeClaim?.claimName;
      mkdirSync(claim ? join(this.folder, claim) : join(root, mountPath), { recursive: true });
      if (claim) link(join(this.folder, claim), join(root, mountPath));
      for (const [file, text] of Object.entries(await this.filesOf(volume, spec.serviceAccountName)))
        writeFile(join(root, mountPath, file), text);
    }
    const [main] = spec.containers;
    const [{ name: portName, containerPort }] = main.ports;
    const port = await getPort();
    // This machine's own /tmp holds the test's files.
    const moved = mounts.map(({ mountPath }) => mountPath).filter((path) => path !== '/tmp');
    const translate = (text) =>
      text
        .replace(new RegExp(`(?<=^|[ >])(?:${moved.join('|')})`, 'g'), `${root}$&`)
        .replace(/(?<= )\/etc\//g, `${image.root}$&`)
        .replace(new RegExp(`(?<=[=:])${containerPort}\\b`), port);

    const start = async ({ env: entries = [], envFrom = [], args }) => {
      const env = {};
      const expand = (text) => text.replace(/\$\$|\$\((\w+)\)/g, (match, name) => (name ? (env[name] ?? match) : '$'));
      for (const { secretRef } of envFrom) Object.assign(env, await this.readSecret(secretRef.name));
      for (const { name, value = '', valueFrom: { secretKeyRef, fieldRef } = {} } of entries) {
        if (secretKeyRef) env[name] = (await this.readSecret(secretKeyRef.name))[secretKeyRef.key];
        else env[name] = fieldRef ? { 'status.podIP': ip }[fieldRef.fieldPath] : expand(value);
      }
      return new Container(image, translate, env).start(args.map(expand));
    };
    for (const init of spec.initContainers ?? []) {
      const container = await start(init);
      if ((await container.exited) !== 0) throw new Error(container.output);
    }
    const container = await start(main);
    const originOf = (name) => `http://${ip}:${{ [portName]: port }[name]}`;
    const passes = async (probe) => {
      const { exec, httpGet } = main[probe];
      if (exec) return (await container.exec(...exec.command)).code === 0;
      return fetch(originOf(httpGet.port) + httpGet.path).then(
        ({ ok }) => ok,
        () => false,
      );
    };
    await container.untilHealthy(() => passes('startupProbe'));
    return { container, root, port, originOf, passes };
  }
}
