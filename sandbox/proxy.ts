import { writeFileSync } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import getPort from 'get-port';
import { Supervised, until } from './processes.js';
import { binary } from './tools.js';

const LOGIN = { user: 'worker', password: 'p@ss/canary-proxy' };

/** Sends each known name to its stand-in, and refuses every other. The last hook makes sure that nothing else is dialled. */
const RULES = `
import json, os
from urllib.parse import urlsplit
from mitmproxy import http

with open(os.environ["ROUTES"]) as file:
    ROUTES = {name: urlsplit(url) for name, url in json.load(file).items()}

def refused(flow):
    if flow.response is None and flow.request.host not in ROUTES:
        flow.response = http.Response.make(403)
    if flow.response is not None:
        print("SEEN", flow.response.status_code, flow.request.host, flush=True)
    return flow.response is not None

def http_connect(flow):
    refused(flow)

def requestheaders(flow):
    if refused(flow):
        return
    request, route = flow.request, ROUTES[flow.request.host]
    print("SEEN", request.method, request.host + request.path.split("?")[0], flush=True)
    flow.metadata["names"] = (f"{route.scheme}://{route.netloc}", f"{request.scheme}://{request.host}")
    request.scheme, request.host, request.port = route.scheme, route.hostname, route.port
    request.path = route.path + request.path

def response(flow):
    # A stand-in names its own address, in its metadata and its links.
    if "names" in flow.metadata and "json" in flow.response.headers.get("content-type", ""):
        flow.response.text = flow.response.text.replace(*flow.metadata["names"])

def server_connect(data):
    if data.server.address not in {("127.0.0.1", route.port) for route in ROUTES.values()}:
        data.server.error = "not a stand-in"
`;

/** A company's proxy: mitmproxy on loopback, which asks for a password and inspects TLS. It reaches only stand-ins. */
export class CompanyProxy {
  private constructor(
    private readonly program: Supervised,
    private readonly port: number,
    /** The authority that signs what it inspects. */
    readonly authorityFile: string,
  ) {}

  /** `routes` gives the loopback URL of each host name, which should end in `.test` so that it resolves nowhere else. */
  static async start(folder: string, routes: Record<string, string>): Promise<CompanyProxy> {
    const own = await mkdtemp(join(folder, 'proxy-'));
    writeFileSync(join(own, 'rules.py'), RULES);
    writeFileSync(join(own, 'routes.json'), JSON.stringify(routes));
    const port = await getPort({ host: '127.0.0.1' });
    const settings = {
      confdir: own,
      listen_host: '127.0.0.1',
      listen_port: port,
      proxyauth: `${LOGIN.user}:${LOGIN.password}`,
      connection_strategy: 'lazy',
      ssl_insecure: true,
      flow_detail: 0,
    };
    const flags = Object.entries(settings).flatMap(([name, value]) => ['--set', `${name}=${value}`]);
    const env = { HOME: own, ROUTES: join(own, 'routes.json'), PYTHONUNBUFFERED: '1' };
    const program = new Supervised([binary('mitmdump'), '--scripts', join(own, 'rules.py'), ...flags], { folder, env });
    await until('the proxy', () => {
      if (!program.isRunning) throw new Error(`The proxy ended:\n${program.output}`);
      return program.output.includes('listening at');
    });
    return new CompanyProxy(program, port, join(own, 'mitmproxy-ca-cert.pem'));
  }

  url(password = LOGIN.password): string {
    return `http://${LOGIN.user}:${encodeURIComponent(password)}@127.0.0.1:${this.port}`;
  }

  /** Each request as `METHOD host/path`, and each refusal as `STATUS host`. */
  get seen(): string[] {
    return [...this.program.output.matchAll(/^SEEN (.*)$/gm)].map(([, line = '']) => line);
  }
}
