import type { JsonObject } from '../domain/json.js';
import type { Variables } from '../infra/process/environment.js';
import type { Environment } from './environment.js';
import type { SignInSettings } from './root.js';

/** One configuration of a provider, with the types that use it. A data source's type starts with `data.`. */
export interface ProviderUse extends SignInSettings {
  types: string[];
}

export interface StateUse extends SignInSettings {
  /** Undefined if the code computes it. */
  workspace: string | undefined;
  /** `lock` takes the lock, `watch` only looks at it, and `read` is for another root's outputs. */
  access: 'lock' | 'watch' | 'read';
}

/** What a root's plan calls, as far as its code says. The settings hold secrets in clear. */
export interface RootNeeds {
  providers: ProviderUse[];
  states: StateUse[];
  /** The services that hold the keys with which the engine itself encrypts the state. */
  keyProviders: SignInSettings[];
  /** What could not be read or worked out, as sentences. */
  gaps: string[];
}

/** One policy or role, in the form that the cloud's own tools take. */
export interface PolicyDocument {
  name: string;
  /** The role or principal that gets it. */
  holder: string;
  /** Where it is assigned, in a cloud that says so outside the document. */
  scope?: string;
  document: JsonObject;
}

export interface CloudPolicy {
  documents: PolicyDocument[];
  terraform: string;
  /** The types whose rights are not known. The documents have nothing for them. */
  unknownTypes: string[];
  /** Other rights that may be missing, as sentences. */
  gaps: string[];
  /** What a reviewer should know about the rights, as sentences. */
  notes: string[];
}

export interface PolicyWriter {
  /** The providers, backends and key providers that it answers for. */
  users: string[];
  /** `needs` holds only what its `users` need, and `variables` are the plan's. */
  write(needs: RootNeeds, environment: Environment, variables: Variables): Promise<CloudPolicy>;
}
