import type { IgnoredChange } from '../domain/fixes/ignored-changes.js';
import type { JsonObject } from '../domain/json.js';

/** A provider block or a backend. A setting that the code works out is there with no value. Raw. */
export interface SignInSettings {
  /** The name of the provider, or the type of the backend. */
  user: string;
  where: string;
  settings: Map<string, string | undefined>;
}

export interface RepositoryModule {
  /** The start of its resources' addresses. */
  prefix: string;
  /** Undefined for one that comes from elsewhere. */
  folder: string | undefined;
}

/** Where a root's code is, and what runs it. It holds no secret. */
export interface RootLayout {
  engineVersion: string;
  /** The names of the providers that it uses, such as `aws`. */
  providers: string[];
  /** The root first. */
  modules: RepositoryModule[];
  /** Those in the repository, from its top. */
  varFiles: string[];
  /** From the top: where an engine that has noise rules of its own kind keeps them. */
  noiseFile?: string;
  /** What an override may set. */
  declarations?: JsonObject;
}

export interface PreparedRoot extends RootLayout {
  warnings: string[];
  /** The blocks and modules that the code forgets without destroying. */
  forgotten: string[];
  ignoredChanges: IgnoredChange[];
  signIn: SignInSettings[];
  /** Raw: it may hold a connection string. */
  stateKey: string;
  /** The paths in the repository that the plan depends on. */
  paths: string[];
  /** Everything else that it depends on. Raw. */
  otherInputs: string;
}
