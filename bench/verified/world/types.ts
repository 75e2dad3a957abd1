import { createHash } from 'node:crypto';

/** A resource's values by path: `size`, `tags.team` for a key of a map, and `ports.22` for a member of a set. */
export type Values = Readonly<Record<string, string>>;

export const UNKNOWN = '(known after apply)';

export interface ResourceType {
  provider: string;
  arguments: string[];
  /** The arguments whose change forces a replacement. */
  forcing: string[];
  /** What the provider gives the arguments that the code leaves out. */
  defaults?: Values;
  /** The computed attributes that an update changes. */
  renewed: string[];
  /** The computed attributes, for the `birth`th object of its name. `prior` is given for an update. */
  compute: (values: Values, birth: string, prior?: Values) => Values;
  /** The attribute by which the provider finds the object again. */
  locator: string;
  /** Where the object is. Nothing can be asked about one that is `unlisted`, and one in the `state` is nowhere else. */
  place: 'cloud' | 'unlisted' | 'disk' | 'state';
}

export const ACME = 'registry.terraform.io/sandbox/acme';

const ACME_TYPE: ResourceType = {
  provider: ACME,
  arguments: ['name', 'zone', 'size', 'tags', 'ports', 'parent', 'peer'],
  forcing: ['name', 'zone', 'parent'],
  renewed: [],
  compute: (_, birth) => ({ id: birth }),
  locator: 'id',
  place: 'cloud',
};

function checksums({ content = '' }: Values): Values {
  const sum = (algorithm: string, encoding: 'hex' | 'base64' = 'hex'): string =>
    createHash(algorithm).update(content).digest(encoding);
  return {
    id: sum('sha1'),
    content_md5: sum('md5'),
    content_sha1: sum('sha1'),
    content_sha256: sum('sha256'),
    content_base64sha256: sum('sha256', 'base64'),
    content_sha512: sum('sha512'),
    content_base64sha512: sum('sha512', 'base64'),
  };
}

const TABLE = {
  acme_server: ACME_TYPE,
  acme_licence: { ...ACME_TYPE, place: 'unlisted' },
  /** Its id is its name, so a replacement has the same id. */
  acme_bucket: { ...ACME_TYPE, compute: ({ name = '' }) => ({ id: name }) },
  /** As with a launch template, each update gives a new revision. */
  acme_template: {
    ...ACME_TYPE,
    renewed: ['revision'],
    compute: (_, birth, prior) => ({ id: birth, revision: String(Number(prior?.revision ?? 0) + 1) }),
  },
  terraform_data: {
    provider: 'terraform.io/builtin/terraform',
    arguments: ['input', 'triggers_replace'],
    forcing: ['triggers_replace'],
    renewed: ['output'],
    compute: ({ input = '' }, birth) => ({ id: birth, output: input }),
    locator: 'id',
    place: 'state',
  },
  local_file: {
    provider: 'registry.terraform.io/hashicorp/local',
    arguments: ['filename', 'content', 'content_base64', 'sensitive_content', 'source'],
    forcing: ['filename', 'content'],
    defaults: { directory_permission: '0777', file_permission: '0777' },
    renewed: [],
    compute: checksums,
    locator: 'filename',
    place: 'disk',
  },
} satisfies Record<string, ResourceType>;

export type TypeName = keyof typeof TABLE;

export const TYPES: Record<TypeName, ResourceType> = TABLE;

export const isAcme = (type: TypeName): boolean => TYPES[type].provider === ACME;

const COMPUTED = new Map(Object.entries(TYPES).map(([name, { compute }]) => [name, Object.keys(compute({}, ''))]));

export const computedOf = (type: TypeName): string[] => COMPUTED.get(type) ?? [];
