import type { JsonObject } from '../../src/domain/json.js';
import { ok, type ArmRequest, type Reply } from './http.js';
import { SUBSCRIPTION, SUBSCRIPTION_SCOPE, TENANT } from './identities.js';
import { nameOf, namespaceOf, same, withoutName } from './ids.js';
import { objectOr, type Store } from './store.js';
import { updatePolicies } from './vaults.js';

export const WORKSPACE_KEY = 'sandbox-workspace-key-canary';
const STORAGE_KEY = Buffer.from('sandbox-storage-key-canary').toString('base64');
const CLUSTER_TOKEN = 'sandbox-cluster-token-canary';

const KUBECONFIG = `apiVersion: v1
kind: Config
clusters:
  - { name: sandbox, cluster: { server: 'https://cluster.invalid:443', certificate-authority-data: Y2x1c3Rlci1jYQ== } }
users:
  - { name: clusterUser, user: { token: ${CLUSTER_TOKEN} } }
`;

const REGISTERED = [
  'Microsoft.Authorization',
  'Microsoft.Compute',
  'Microsoft.ContainerRegistry',
  'Microsoft.ContainerService',
  'Microsoft.Network',
  'Microsoft.OperationalInsights',
  'Microsoft.Resources',
  'Microsoft.Security',
  'Microsoft.SecurityInsights',
  'Microsoft.Storage',
  'microsoft.insights',
];

/** azurerm registers these as it starts, even for a plan, unless it is told not to. */
const NOT_REGISTERED = ['Microsoft.Cache', 'Microsoft.Databricks'];

/** Newest first, as a provider lists them. */
const API_VERSIONS = ['2024-05-01-preview', '2023-09-01', '2021-11-01'];

type Route = [method: string, path: RegExp, answer: (request: ArmRequest) => Reply];

/** The routes of single services, where storing a body and giving it back is not enough. */
export class Services {
  private readonly registered = new Set(REGISTERED);

  private readonly routes: Route[] = [
    [
      'GET',
      /^\/subscriptions\/[^/]+$/i,
      () =>
        ok({
          id: SUBSCRIPTION_SCOPE,
          subscriptionId: SUBSCRIPTION,
          tenantId: TENANT,
          displayName: 'Sandbox',
          state: 'Enabled',
        }),
    ],
    [
      'GET',
      /^\/subscriptions\/[^/]+\/providers$/i,
      () => ok({ value: [...REGISTERED, ...NOT_REGISTERED].map((namespace) => this.provider(namespace)) }),
    ],
    ['GET', /^\/subscriptions\/[^/]+\/providers\/[^/]+$/i, ({ path }) => ok(this.provider(nameOf(path)))],
    ['POST', /\/providers\/[^/]+\/register$/i, ({ path }) => this.register(nameOf(withoutName(path)))],
    ['POST', /\/checkNameAvailability$/i, () => ok({ nameAvailable: true })],
    ['POST', /\/sharedKeys$/i, () => ok({ primarySharedKey: WORKSPACE_KEY, secondarySharedKey: WORKSPACE_KEY })],
    [
      'POST',
      /\/storageAccounts\/[^/]+\/listKeys$/i,
      () => ok({ keys: ['key1', 'key2'].map((keyName) => ({ keyName, value: STORAGE_KEY, permissions: 'FULL' })) }),
    ],
    [
      'POST',
      /\/listClusterUserCredential$/i,
      () => ok({ kubeconfigs: [{ name: 'clusterUser', value: Buffer.from(KUBECONFIG).toString('base64') }] }),
    ],
    [
      'GET',
      /^\/subscriptions\/[^/]+\/providers\/Microsoft\.Storage\/storageAccounts$/i,
      () => ok({ value: this.store.ofType('Microsoft.Storage/storageAccounts') }),
    ],
    ['PUT', /\/Microsoft\.KeyVault\/vaults\/[^/]+$/i, (request) => this.putVault(request)],
    ['PUT', /\/vaults\/[^/]+\/accessPolicies\/[^/]+$/i, (request) => updatePolicies(this.store, request)],
    // These answer 200 to a creation too, and the provider takes 201 for an error.
    [
      'PUT',
      /\/Microsoft\.(?:Compute\/disks|Web\/serverFarms)\/[^/]+$/i,
      ({ path, body }) => ok(this.store.put(path, body)),
    ],
    ['GET', /\/Microsoft\.Security\/pricings\/[^/]+$/i, ({ path }) => ok(this.pricing(path))],
    // Every Defender plan exists from the start, so a write is never a creation.
    ['PUT', /\/Microsoft\.Security\/pricings\/[^/]+$/i, ({ path, body }) => ok(this.store.put(path, body))],
  ];

  constructor(private readonly store: Store) {}

  handle(request: ArmRequest): Reply | undefined {
    return this.routes.find(([method, path]) => method === request.method && path.test(request.path))?.[2](request);
  }

  private provider(namespace: string): JsonObject {
    return {
      id: `${SUBSCRIPTION_SCOPE}/providers/${namespace}`,
      namespace,
      registrationState: this.registered.has(namespace) ? 'Registered' : 'NotRegistered',
      resourceTypes: this.typesOf(namespace).map((resourceType) => ({ resourceType, apiVersions: API_VERSIONS })),
    };
  }

  /** Those that the subscription has, without their namespace. */
  private typesOf(namespace: string): string[] {
    const types = this.store.within(SUBSCRIPTION_SCOPE).map(({ resource }) => resource.type);
    return [...new Set(types)]
      .filter((type) => same(namespaceOf(type), namespace))
      .map((type) => type.slice(namespace.length + 1));
  }

  /** A vault answers 200 to its creation too. The provider calls its URI on every read, so that is the sandbox's own. */
  private putVault({ path, url, body }: ArmRequest): Reply {
    const vaultUri = `${url.origin}/`;
    return ok(this.store.put(path, { ...body, properties: { ...objectOr(body.properties), vaultUri } }));
  }

  private register(namespace: string): Reply {
    this.registered.add(namespace);
    return ok(this.provider(namespace));
  }

  private pricing(id: string): JsonObject {
    const free = { id, name: nameOf(id), type: 'Microsoft.Security/pricings', properties: { pricingTier: 'Free' } };
    return this.store.get(id) ?? free;
  }
}
