import type { CaselessNames, KnownChange, Place, SizeScale } from './advice/known-changes.js';
import type { PermissionRules } from './denial.js';
import type { Finding } from './findings/finding.js';
import type { StateBackend } from './fixes/state-point.js';
import { flatMap } from './lists.js';
import type { MemberRules } from './members/member.js';
import { indexSpellings, type SpellingIndex, type SpellingRule } from './plan/spelling-rules.js';
import type { ImportRules, StartupWrite } from './provider-code.js';
import { indexAllowLists, type AllowList } from './risk/allow-lists.js';
import { plain } from './risk/blocks.js';
import type { Judge, ResourceJudge, Safeguard, Wrapper } from './risk/effect.js';
import { indexSettings, type Setting, type SettingIndex } from './risk/setting.js';

/**
 * All that driftwarden knows about particular resource types. Each table holds the rows of every cloud, so a row that
 * names no types applies to every provider.
 */
interface RuleTables {
  // What a change opens, grants or turns off. The patterns of this group are tested against the type in lower case.

  /** Settings that open a resource. */
  exposureSettings: Setting[];
  /** Settings that protect a resource, such as encryption, logging and backups. */
  protectionSettings: Setting[];
  /** Lists of the addresses that may reach a resource. */
  allowLists: AllowList[];
  /** Resources that exist to close or protect another resource. The first row that matches decides. */
  safeguards: Safeguard[];
  /** Each judges one changed attribute at a time. */
  judges: Judge[];
  /** Each judges a whole resource, for what no single attribute shows. */
  resourceJudges: ResourceJudge[];
  /** Resources that carry another API's object, and are judged as that object. */
  wrappers: Wrapper[];
  /** Resources that are one rule, route, policy or grant of a parent, which stays when they go. */
  singleRuleTypes: RegExp[];
  /** Resources that give each setting as a `name` and a `value`. */
  parameterTypes: RegExp[];
  /** Types whose usual unsafe values are reported even when no code declares the resource. */
  strictTypes: RegExp[];
  /** Attributes that are never judged: maps whose keys are the user's, and copies of what is judged elsewhere. */
  unjudgedAttributes: string[];
  /** The keys that tell one block of a list from the others. */
  blockLabels: string[];

  // Who may do what.

  /** Any change to one of these resources changes who may do what. */
  identityTypes: RegExp[];
  /** So does a change to one of these attributes, on any resource. */
  identityAttributes: RegExp[];
  /** Collections whose undeclared members are policies, attachments, memberships or assignments. */
  identityCollections: RegExp[];
  /** Tags, descriptions and the like. A change at one of these paths changes nobody's access, on any resource. */
  labelPaths: RegExp[];

  // What a noise rule may mute.

  /** Firewalls, routes and policies. No noise rule mutes any attribute of these. */
  protectedTypes: RegExp[];
  /** The same things, where they are an attribute of another resource. */
  protectedPaths: RegExp[];
  /** Like `protectedTypes`, but their tags and descriptions may be muted. */
  accessTypes: RegExp[];
  /** Like `protectedPaths`, but a description inside one may be muted. */
  accessPaths: RegExp[];
  /** These types have no cloud object, so replacing them is normal and may be muted. */
  triggerTypes: RegExp[];

  // Which values mean the same.

  /** At one place, these apply in order. */
  spellings: SpellingRule[];
  /** Strings that the cloud parses as JSON, so that their formatting means nothing. */
  documents: Place[];
  caselessNames: CaselessNames[];
  /** Data sources that compute their result from their arguments and the repository alone. */
  derivedDataSources: RegExp[];
  /** Data sources that only say where the plan runs. */
  constantDataSources: RegExp[];

  // Which path to advise. `KnownChange` says how a place is written.

  /** Upgrades and growth that cannot be undone. */
  oneWayChanges: KnownChange[];
  /** Changes that are safe to keep. A change that no row names is not known to be safe. */
  harmlessChanges: KnownChange[];
  /** Counts that an autoscaler moves. */
  scaledCounts: Place[];
  /** Attributes that hold a secret although their names do not say so. */
  secretHolders: Place[];
  /** The first scale that reads both names decides which size is larger. */
  sizeScales: SizeScale[];
  tagPlaces: RegExp[];
  descriptionPlaces: RegExp[];
  /** Maps whose keys are the user's, where a name such as `timeout` tells nothing. */
  userMapPlaces: RegExp[];
  /** Tags that only a platform writes. */
  reservedTags: RegExp[];
  /** Tags that a platform or its controller adds, and that some code declares too. */
  controllerTags: RegExp[];

  // What a destroy takes, and how to tell that one happened.

  /** Resources that can hold data. A wrapper is judged by the type of the object that it carries. */
  dataTypes: RegExp[];
  /** Resources that live in the state or on the worker, and so contain nothing. */
  emptyTypes: RegExp[];
  /** Resources that are a file on the worker, at the path in `filename`. */
  fileTypes: RegExp[];
  /** Resources whose destroy does no more than `state rm`. */
  stateOnlyTypes: RegExp[];
  /** Resources that are updated by making a new one, so that every deploy replaces some. */
  revisionTypes: RegExp[];
  /** Attributes that the cloud makes up at each creation, even where `id` is a name that a replacement keeps. */
  generatedIdAttributes: string[];
  /** The forms of an `id` that the cloud makes up at each creation. */
  generatedIdForms: RegExp[];
  /** Attributes that a finding keeps in its `identity`, by which events in the audit log are matched to it. */
  namingAttributes: RegExp[];
  /** Attributes beside `id` whose value other resources hold to refer to this one. */
  referenceAttributes: string[];
  /** Ids that the cloud gives in several letter cases. */
  caselessIds: RegExp[];
  /** Types whose `id` is unique only together with one more argument. */
  idScopes: { types: RegExp; argument: string }[];
  /** Types that have one of the `generatedIdAttributes` under another name. */
  idAliases: { types: RegExp; attribute: string; alias: string }[];

  // What costs money.

  /** Resources whose size or SKU costs money, whether or not a price rule knows the type. */
  billedTypes: RegExp[];
  /** Billed resources for which there is no price list. Silence about their cost would read as free. */
  unpricedTypes: RegExp[];
  /** Attributes that give a resource's size or SKU. */
  sizeAttributes: RegExp[];

  // How to write a provider's code as a person would. A plan carries no schema that would say.

  imports: ImportRules[];
  /** Types that cannot be imported, or only by their secret, or with none of their settings. */
  notImportableTypes: RegExp[];
  /** Things that a resource holds, such as objects and images. They are data, so they are never imported. */
  contentTypes: RegExp[];
  /** Arguments that the provider works out, and that generated code leaves out. */
  derivedArguments: RegExp[];
  /** Boot scripts, which often hold a password that nothing marks or names. */
  scriptArguments: RegExp[];
  /** Arguments that hold the id of the parent in which the resource could also be a block. */
  parentArguments: RegExp[];
  /** With no block of such a type, the provider stops comparing them. `NAME = []` says that there are none. */
  unmanagedWhenAbsent: string[];
  /** Blocks whose order means something. A new block of any other type goes last. */
  orderedBlocks: RegExp[];
  /** In a block, an omitted argument reads back as 0 or false. For these, 0 and false must be written out. */
  meaningfulZeroes: RegExp[];
  /** What the provider fills in and refuses to be told. */
  readOnlyArguments: [block: string, names: string[]][];
  /** Arguments whose JSON the provider compares by meaning. */
  documentArguments: RegExp[];
  /** Arguments that the provider compares as text, even if they hold JSON. */
  textArguments: RegExp[];

  // Undeclared members, refused calls, state backends, and what a provider does as it starts.

  /** How to find the rules, routes and policies that somebody added beside the declared ones. */
  members: MemberRules[];
  /** How to read a refused call, and the commands that grant it. */
  permissions: PermissionRules[];
  /** Each gives the command line that removes an undeclared member or an unmanaged resource, if it knows of one. */
  undoCommands: ((finding: Finding) => string | undefined)[];
  stateBackends: StateBackend[];
  startupWrites: StartupWrite[];
}

/** The rules of one cloud module. It gives only the tables for which it has rows. */
export type ProviderRules = Partial<RuleTables>;

/** The rules of all clouds together, with indexes of the tables that are read for every changed value. */
export interface CloudRules extends RuleTables, MemberRules {
  settings: SettingIndex;
  spellingsOf: SpellingIndex;
  allowListsByName: Map<string, AllowList[]>;
  /** The `plain` forms of `unjudgedAttributes`. */
  unjudged: Set<string>;
}

const NO_ROWS: RuleTables = {
  exposureSettings: [],
  protectionSettings: [],
  allowLists: [],
  safeguards: [],
  judges: [],
  resourceJudges: [],
  wrappers: [],
  singleRuleTypes: [],
  parameterTypes: [],
  strictTypes: [],
  unjudgedAttributes: [],
  blockLabels: [],
  identityTypes: [],
  identityAttributes: [],
  identityCollections: [],
  labelPaths: [],
  protectedTypes: [],
  protectedPaths: [],
  accessTypes: [],
  accessPaths: [],
  triggerTypes: [],
  spellings: [],
  documents: [],
  caselessNames: [],
  derivedDataSources: [],
  constantDataSources: [],
  oneWayChanges: [],
  harmlessChanges: [],
  scaledCounts: [],
  secretHolders: [],
  sizeScales: [],
  tagPlaces: [],
  descriptionPlaces: [],
  userMapPlaces: [],
  reservedTags: [],
  controllerTags: [],
  dataTypes: [],
  emptyTypes: [],
  fileTypes: [],
  stateOnlyTypes: [],
  revisionTypes: [],
  generatedIdAttributes: [],
  generatedIdForms: [],
  namingAttributes: [],
  referenceAttributes: [],
  caselessIds: [],
  idScopes: [],
  idAliases: [],
  billedTypes: [],
  unpricedTypes: [],
  sizeAttributes: [],
  imports: [],
  notImportableTypes: [],
  contentTypes: [],
  derivedArguments: [],
  scriptArguments: [],
  parentArguments: [],
  unmanagedWhenAbsent: [],
  orderedBlocks: [],
  meaningfulZeroes: [],
  readOnlyArguments: [],
  documentArguments: [],
  textArguments: [],
  members: [],
  permissions: [],
  undoCommands: [],
  stateBackends: [],
  startupWrites: [],
};

/** Joins the rows of each table, in the order given. */
export function mergeRules(parts: ProviderRules[]): RuleTables {
  const names = Object.keys(NO_ROWS) as (keyof RuleTables)[];
  const rows = names.map((name) => [name, parts.flatMap<unknown>((part) => part[name] ?? [])] as const);
  return { ...NO_ROWS, ...Object.fromEntries(rows) };
}

export function combineRules(providers: ProviderRules[]): CloudRules {
  const tables = mergeRules(providers);
  return {
    ...tables,
    settings: indexSettings(tables.exposureSettings, tables.protectionSettings),
    spellingsOf: indexSpellings(tables.spellings),
    allowListsByName: indexAllowLists(tables.allowLists),
    unjudged: new Set(tables.unjudgedAttributes.map(plain)),
    collectionsIn: (type, values) => flatMap(tables.members, (members) => members.collectionsIn(type, values)),
    ownedBy: (resource) => flatMap(tables.members, (members) => members.ownedBy(resource)),
  };
}

export const matchesAny = (patterns: RegExp[], text: string): boolean => patterns.some((pattern) => pattern.test(text));
