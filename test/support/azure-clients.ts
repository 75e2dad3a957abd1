import { readFileSync, rmSync } from 'node:fs';
import { createDefaultHttpClient } from '@azure/core-rest-pipeline';
import { AzureCloud } from '../../sandbox/azure/cloud.js';
import { createMachine } from '../../sandbox/machine.js';
import { ActivityLog } from '../../src/modules/clouds/azure/audit/activity-log.js';
import { AzureClients } from '../../src/modules/clouds/azure/clients.js';

const { folder } = createMachine();
const started = [];
afterAll(async () => {
  await Promise.all(started.map((cloud) => cloud.stop()));
  rmSync(folder, { recursive: true });
});

/** The real SDKs, set up for a named cloud. Whatever host they ask for, the request goes to the sandbox. */
export async function connect(name = 'public' as never, identity = 'planner' as never) {
  const cloud = await AzureCloud.start(folder, { cloud: name });
  started.push(cloud);
  cloud.log.delay = 0;
  const hosts = new Set();
  const httpClient = {
    sendRequest(request) {
      const url = new URL(request.url);
      if (url.host !== cloud.host) hosts.add(url.host);
      request.headers.set('x-forwarded-host', url.host);
      url.host = cloud.host;
      const tlsSettings = { ca: readFileSync(cloud.certificateFile) };
      return createDefaultHttpClient().sendRequest(
        Object.assign(request, { url: url.href, agent: undefined, tlsSettings }),
      );
    },
  };
  const env = { ...cloud.variables(identity), ARM_METADATA_HOSTNAME: '', ARM_ENVIRONMENT: name };
  const clients = new AzureClients(env, httpClient);
  return { cloud, hosts, clients, log: new ActivityLog(clients) };
}
