import type { ProviderRules } from '../../../../domain/cloud-rules.js';
import { textOf } from '../../../../domain/estate/tracked.js';
import type { StateBackend } from '../../../../domain/fixes/state-point.js';
import { field } from '../../../../domain/json.js';

const always = (): boolean => true;

const BACKENDS: StateBackend[] = [
  { name: 'remote', locks: always, versioning: 'yes' },
  { name: 'cloud', locks: always, versioning: 'yes' },
  { name: 'pg', locks: always, versioning: 'no' },
  {
    name: 'consul',
    locks: ({ config }) => field(config, 'lock') !== false,
    versioning: 'no',
    toLock: 'Remove lock = false.',
  },
  {
    name: 'http',
    locks: ({ config, env }) => Boolean(textOf(config, 'lock_address') || env.TF_HTTP_LOCK_ADDRESS),
    toLock: 'Set lock_address and unlock_address.',
  },
];

/** These clouds have no module. All that is known of them is that their resources cost money. */
const OTHER_CLOUDS = /^(?:oci|alicloud|ibm|digitalocean|hcloud|linode)_/;

/** The providers that are no cloud, such as `null`, `random` and `local`, and the backends that belong to no cloud. */
export const OTHER_PROVIDERS: ProviderRules = {
  unjudgedAttributes: ['triggers', 'triggers_replace', 'keepers', 'input', 'output'],
  triggerTypes: [/^(?:terraform_data|null_resource)$/],
  derivedDataSources: [
    /^(?:archive_file|template_file|(?:template_)?cloudinit_config|local_(?:sensitive_)?file|null_data_source)$/,
  ],

  emptyTypes: [/^(?:terraform_data$|(?:null|random|time|tls|local)_)/],
  fileTypes: [/^local_(?:sensitive_)?file$/],
  stateOnlyTypes: [/^(?:terraform_data|null_resource|(?:random|time|tls)_\w+)$/],
  revisionTypes: [/^(?:null_resource|time_\w+)$/],
  // A file's `id` is the hash of its content.
  idScopes: [{ types: /^local_/, argument: 'filename' }],

  notImportableTypes: [/^(?:(?:null|local|tls|random)_.*|time_sleep)$/],

  billedTypes: [OTHER_CLOUDS],
  unpricedTypes: [OTHER_CLOUDS],
  stateBackends: BACKENDS,
};
