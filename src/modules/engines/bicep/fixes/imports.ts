import { findingKey, type Finding } from '../../../../domain/findings/finding.js';
import type { Obstacle } from '../../../../domain/fixes/draft.js';
import { isObject, type Json, type JsonObject } from '../../../../domain/json.js';
import { exactText } from '../../../../domain/plan/meaning.js';
import { SENSITIVE } from '../../../../domain/secrets/masks.js';
import type { FixRequest } from '../../../../ports/fix-context.js';
import type { AzureClients } from '../../../clouds/azure/clients.js';
import { describeAzureFailure } from '../../../clouds/azure/failures.js';
import { findApiVersion } from '../../../clouds/azure/inventory/inventory.js';
import { locateMember } from '../../../clouds/azure/members/kinds.js';
import { shownValue } from '../../../clouds/azure/members/values.js';
import { groupNameOf, isGroup, typeOf } from '../../../clouds/azure/resource-id.js';
import { WhatIfRedactor } from '../rules/secrets.js';
import { readRoot } from '../run/root.js';
import { bicepSettings } from '../settings.js';
import { Locator } from '../source/locate.js';
import { bicepLiteral, renderDeclaration, writableSettings, type Versioned } from './declaration.js';

type Advice = Pick<Obstacle, 'why' | 'wanted'>;

/** An assignment's `scope` is where it is declared, and no property that a template sets. */
const NOT_PROPERTIES = ['name', 'scope'];

function settingsOfMember(id: string, value: Json | undefined): JsonObject {
  const leftOut = /\/roleAssignments$/i.test(typeOf(id)) ? NOT_PROPERTIES : ['name'];
  const properties = Object.entries(isObject(value) ? value : {}).filter(([key]) => !leftOut.includes(key));
  return properties.length ? { properties: Object.fromEntries(properties) } : {};
}

/** Nothing marks the secrets of a live resource, so they are found as a what-if's are. */
function withoutSecrets(id: string, before: Json): Json {
  const change = { id, type: typeOf(id), kind: 'NoChange' as const, before, after: null, deltas: [] };
  return new WhatIfRedactor({ errors: [], diagnostics: [], potentialChanges: [change] }, []).at(change, '', before);
}

/** Bicep has no import: a template takes a live resource over by declaring it as it is. */
class Declarations {
  constructor(
    private readonly clients: AzureClients,
    private readonly context: FixRequest,
  ) {}

  async adviceFor({ address, member, attributes }: Finding): Promise<Advice> {
    const id = member?.id ?? address;
    const { kind } = locateMember(id) ?? {};
    const value = attributes[0]?.elements[0]?.live;
    if (kind?.isEntry) return { why: `add it to the ${kind.path} of its parent`, wanted: bicepLiteral(value ?? null) };
    try {
      const resource = kind ? { id, apiVersion: kind.apiVersion } : await this.versioned(id);
      const live = member ? null : await this.read(resource);
      const settings = kind ? settingsOfMember(id, member ? value : shownValue(live)) : writableSettings(live);
      const why = [
        `declare it in a file that is deployed to ${isGroup(id) ? 'the subscription' : groupNameOf(id)}`,
        ...(kind ? [] : ['take out the properties that Bicep warns are read-only']),
        ...(exactText(settings).includes(SENSITIVE) ? [`give each ${SENSITIVE} from a secure parameter`] : []),
      ];
      return { why: why.join('; '), wanted: renderDeclaration(resource, settings, await this.scopeOf(id)) };
    } catch (error) {
      const problem = describeAzureFailure(error, 'its settings', `${typeOf(id)}/read`);
      return { why: `declare it with its live settings; ${this.context.redactor.text(problem)}` };
    }
  }

  private async read({ id, apiVersion }: Versioned): Promise<Json> {
    const live = await this.clients.get(id, { 'api-version': apiVersion });
    return this.context.redactor.value(withoutSecrets(id, live));
  }

  private async versioned(id: string): Promise<Versioned> {
    const apiVersion = await findApiVersion(this.clients, id);
    if (!apiVersion) throw new Error(`Azure lists no API version for ${typeOf(id)}`);
    return { id, apiVersion };
  }

  /** The resource that a role assignment, a lock or the like is set on. */
  private async scopeOf(id: string): Promise<Versioned | undefined> {
    const [, scope] = /^(.+\/providers\/.+)\/providers\/.+$/is.exec(id) ?? [];
    return scope ? this.versioned(scope) : undefined;
  }
}

/** What to paste for each undeclared member and unmanaged resource, and for a member, where its parent is declared. */
export async function declarationsFor(context: FixRequest, clients: AzureClients): Promise<Obstacle[]> {
  const { top, environment, findings } = context;
  const root = await readRoot(top, environment);
  const locator = new Locator(root.sources, { ...bicepSettings.read(environment), ...root, parameters: {} });
  const declarations = new Declarations(clients, context);
  const obstacles: Obstacle[] = [];
  for (const finding of findings) {
    // A group is declared in a file for the subscription, where nothing inside it can be.
    const isBeside = finding.member && !isGroup(finding.address);
    const { file, line } = (isBeside && locator.declarationOf(finding.address)) || {};
    obstacles.push({ address: findingKey(finding), file, line, ...(await declarations.adviceFor(finding)) });
  }
  return obstacles;
}
