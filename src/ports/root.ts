import type { IgnoredChange } from '../domain/fixes/ignored-changes.js';
import type { JsonObject } from '../domain/json.js';

/** How a provider block or a backend signs in, with secrets in clear. A computed setting is listed with no value. */
export interface SignInSettings {
  /** The name of the provider, or the type of the backend. */
  user: string;
  where: string;
  settings: Map<string, string | undefined>;
}

export interface RepositoryModule {
  /** What the addresses of the module's resources start with. */
  prefix: string;
  /** Undefined for a module that is not in the repository. */
  folder: string | undefined;
}

/** Where a root's code is, and which engine version runs it. This is stored, and holds no secret. */
export interface RootLayout {
  engineVersion: string;
  /** The names of the providers that the root uses, such as `aws`. */
  providers: string[];
  /** The root module comes first. */
  modules: RepositoryModule[];
  /** The variable files that are in the repository, relative to its top. */
  varFiles: string[];
  /** The file of noise rules, relative to the top of the repository, if the engine has a format of its own for them. */
  noiseFile?: string;
  /** The parameters that an override may set, in the engine's own form. */
  declarations?: JsonObject;
}

export interface PreparedRoot extends RootLayout {
  warnings: string[];
  /** The blocks and modules that the code forgets without destroying. */
  forgotten: string[];
  ignoredChanges: IgnoredChange[];
  signIn: SignInSettings[];
  /** Identifies the state. It is not redacted, and may hold a connection string. */
  stateKey: string;
  /** The paths in the repository that the plan depends on. */
  paths: string[];
  /** Everything else that the plan depends on. It is not redacted. */
  otherInputs: string;
}

/** What a root's code uses, as far as it can be read without running anything. */
export interface RootContents {
  providers: string[];
  /** Some of its code is downloaded, and may use other providers. */
  isPartial: boolean;
  /** The texts that the blocks of one kind and type give to an argument. */
  valuesOf(kind: 'provider' | 'resource', type: string, argument: string): string[];
}
