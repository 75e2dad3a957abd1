import { randomUUID } from 'node:crypto';
import { field, type JsonObject } from '../../src/domain/json.js';
import type { Authorization } from './authorization.js';
import { ok, refusal, type ArmRequest, type Reply } from './http.js';
import { principalOf, SUBSCRIPTION_SCOPE } from './identities.js';
import { groupOf, isGroup, nameOf, operationOf, parentOf, same, typeOf, withoutName } from './ids.js';
import { listedWithin } from './listing.js';
import { objectOr, type Store } from './store.js';
import { deltaOf, withoutReadOnly } from './templates/delta.js';
import { Expansion, type Deployment } from './templates/expansion.js';
import { TemplateError } from './templates/expressions.js';

const TYPE = 'Microsoft.Resources/deployments';
const RESULTS = `${SUBSCRIPTION_SCOPE}/operationresults`;

const failed = (code: string, message: string): JsonObject => ({ status: 'Failed', error: { code, message } });

function deploymentOf(id: string, { location, properties }: JsonObject): Deployment {
  const template = objectOr(field(properties, 'template'));
  const parameters = objectOr(field(properties, 'parameters'));
  // A template sees the same ids, and so makes the same names of them, however its caller spells the scope.
  const scope = parentOf(id).replace(/\/resourcegroups\//i, '/resourceGroups/');
  return { scope, name: nameOf(id), location, template, parameters };
}

/** Microsoft.Resources/deployments: a what-if from a template and what is stored, and the deployment itself. */
export class Deployments {
  /** The body of every what-if that was asked for. */
  readonly whatIfs: JsonObject[] = [];
  /** What a what-if ends with in place of its result. `never` leaves it running. */
  ending: JsonObject | 'never' | undefined;

  private readonly results = new Map<string, JsonObject | 'never'>();

  constructor(
    private readonly store: Store,
    private readonly authorization: Authorization,
    private readonly send: (request: ArmRequest) => Reply,
  ) {}

  /** Undefined for a request that is none of its own. */
  handle(request: ArmRequest): Reply | undefined {
    const { method, path, url, body } = request;
    if (method === 'GET' && same(withoutName(path), RESULTS)) {
      const result = this.results.get(nameOf(path));
      return result === 'never' ? { status: 202, headers: { location: url.href } } : result && ok(result);
    }
    const isWhatIf = method === 'POST' && same(typeOf(path), `${TYPE}/whatIf`);
    if (!isWhatIf && !(method === 'PUT' && same(typeOf(path), TYPE))) return undefined;
    if (field(body.properties, 'mode') !== 'Incremental')
      return refusal(400, 'InvalidDeployment', 'The sandbox has only the mode Incremental.');
    if (!groupOf(path) && !body.location)
      return refusal(400, 'LocationRequired', 'The location property is required for this definition.');
    try {
      return isWhatIf ? this.beginWhatIf(request) : this.deploy(request);
    } catch (error) {
      if (!(error instanceof TemplateError)) throw error;
      return refusal(400, 'InvalidTemplate', `Deployment template validation failed: '${error.message}'`);
    }
  }

  private beginWhatIf(request: ArmRequest): Reply {
    const id = randomUUID();
    this.whatIfs.push(request.body);
    this.results.set(id, this.ending ?? this.whatIf(request));
    return { status: 202, headers: { location: `${request.url.origin}${RESULTS}/${id}${request.url.search}` } };
  }

  private whatIf({ identity, path, body }: ArmRequest): JsonObject {
    const declared = new Map<string, { id: string; body: JsonObject }>();
    const diagnostics: JsonObject[] = [];
    const deployment = deploymentOf(withoutName(path), body);
    new Expansion(deployment, {
      isReal: false,
      read: (id) => declared.get(id.toLowerCase())?.body ?? this.store.get(id),
      write: (id, written) => declared.set(id.toLowerCase(), { id, body: written }),
      skip: (target) => {
        const message = 'A nested deployment got short-circuited and all its resources got skipped from validation.';
        diagnostics.push({ level: 'Warning', code: 'NestedDeploymentShortCircuited', target, message });
      },
    }).run();

    const resources = [...declared.values()];
    const method = (field(body.properties, 'validationLevel') ?? 'Provider') === 'Provider' ? 'PUT' : 'GET';
    const refused = resources.find(({ id }) => !this.authorization.allows(identity, operationOf(method, id), id))?.id;
    if (refused) {
      const { objectId } = principalOf(identity);
      const why = `Authorization failed for template resource '${nameOf(refused)}' of type '${typeOf(refused)}'. The client '${objectId}' with object id '${objectId}' does not have permission to perform action '${operationOf(method, refused)}' at scope '${refused}'.`;
      return failed('InvalidTemplateDeployment', `The template deployment failed with error: '${why}'.`);
    }
    const groups = [deployment.scope, ...declared.keys()].filter(isGroup);
    const ignored = groups
      .flatMap((group) => listedWithin(this.store, group))
      .filter(({ resource }) => !declared.has(resource.id.toLowerCase()))
      .map(({ resource: { id, name, type } }) => ({
        changeType: 'Ignore',
        resourceId: id,
        before: { id, name, type },
      }));
    const changes = [...resources.map(({ id, body: after }) => this.changeOf(id, after)), ...ignored];
    return { status: 'Succeeded', properties: { changes, diagnostics } };
  }

  private changeOf(id: string, written: JsonObject): JsonObject {
    const names = { id, name: nameOf(id), type: typeOf(id) };
    const after = { ...written, ...names };
    const live = this.store.get(id);
    if (!live) return { changeType: 'Create', resourceId: id, after };
    const before = { ...objectOr(withoutReadOnly(live)), ...names };
    const delta = deltaOf(before, after);
    return { changeType: delta.length ? 'Modify' : 'NoChange', resourceId: id, before, after, delta };
  }

  /** Each resource is written, and logged, in the caller's name. */
  private deploy(request: ArmRequest): Reply {
    const outputs = new Expansion(deploymentOf(request.path, request.body), {
      isReal: true,
      read: (id) => this.store.get(id),
      write: (path, body) => {
        const reply = this.send({ ...request, path, body });
        if (reply.status >= 400) throw new TemplateError(JSON.stringify(reply.body));
      },
      skip: () => undefined,
    }).run();
    return { status: 201, body: { id: request.path, properties: { provisioningState: 'Succeeded', outputs } } };
  }
}
