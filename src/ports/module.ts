import type { z } from 'zod';
import type { JsonObject } from '../domain/json.js';
import type { EnvironmentBlock } from './environment.js';

/** A mistake in a file that a person wrote. The message continues a sentence that starts with the path. */
export interface Problem {
  path: PropertyKey[];
  message: string;
}

export type Keys = Record<string, z.ZodType>;

/** Some keys that a module adds to one section of the configuration. */
export interface SettingsGroup<Own extends Keys> {
  keys: Own;
  /** Gives the parsed section the type of these keys. The module's `schema` must list them under that section. */
  read(section: object): z.output<z.ZodObject<Own>>;
}

export function defineSettings<Own extends Keys>(keys: Own): SettingsGroup<Own> {
  // The configuration parses every section with the keys of all modules, so the values are there and are valid.
  return { keys, read: (section) => section as z.output<z.ZodObject<Own>> };
}

/** The sections of the configuration to which a module can add keys. */
export interface ModuleSchema {
  /** Each block of `environments`. */
  environment?: Keys;
  /** An environment's `identity`. */
  identity?: Keys;
  /** An environment's `scope`. */
  scope?: Keys;
  /** An environment's `notify`. */
  notify?: Keys;
  /** Each block of `owners`. */
  owner?: Keys;
  /** The top-level `prices`. */
  prices?: Keys;
}

/**
 * What engines, clouds, git hosts and notifiers have in common. Every command loads all descriptors, so a descriptor
 * imports no SDK: the code that does the work is behind its `load`.
 */
export interface Module {
  /** The name by which the configuration selects the module. */
  id: string;
  schema: ModuleSchema;
  /** The names of the variables that hold the module's own secrets. They are withheld from plans. */
  secretVariables?(environment: EnvironmentBlock): string[];
  /** Mistakes that involve more than one key. `written` is the block as it was typed, over the defaults. */
  problems?(environment: EnvironmentBlock, written: JsonObject): Problem[];
  /** The settings that select a state or a deployment. Two environments must not agree in all of them. */
  target?(environment: EnvironmentBlock): unknown[];
  /** Dotted keys that name a file on the worker. A relative path starts at the configuration's folder. */
  localFiles?: string[];
  /** Dotted keys that name a program. A name with a `/` is a local file, and any other is looked up in `PATH`. */
  localPrograms?: string[];
}
