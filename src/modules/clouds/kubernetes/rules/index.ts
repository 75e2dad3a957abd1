import type { ProviderRules } from '../../../../domain/cloud-rules.js';
import { NO_ORDER, unordered } from '../../../../domain/plan/spelling-rules.js';
import { added, leaves, onlyFor, turnedOff, turnedOn, type Setting } from '../../../../domain/risk/setting.js';
import { NETWORK_POLICY_JUDGE } from './network-policies.js';
import { kinds, MANIFEST } from './objects.js';
import { RBAC_JUDGES } from './rbac.js';
import { SERVICE_JUDGES } from './services.js';

const RBAC_TYPES = kinds('role', 'cluster_role', 'role_binding', 'cluster_role_binding');

const PROTECTIONS: Setting[] = [
  // What lets a container out of its pod
  { names: 'privileged allow_privilege_escalation host_network host_pid host_ipc', when: turnedOn },
  { names: 'run_as_non_root read_only_root_filesystem', when: turnedOff },
  { names: 'volume.host_path volumes.hostPath capabilities.add', when: added },
  // What keeps a volume's data once its claim is deleted
  { names: 'persistent_volume_reclaim_policy reclaim_policy', when: leaves('Retain') },
];

export const KUBERNETES_RULES: ProviderRules = {
  wrappers: [MANIFEST],
  resourceJudges: [...RBAC_JUDGES, ...SERVICE_JUDGES, NETWORK_POLICY_JUDGE],
  protectionSettings: onlyFor(/^kubernetes_/, PROTECTIONS),

  identityTypes: [RBAC_TYPES, kinds('service_account', 'default_service_account')],
  labelPaths: [/^metadata(?:\[[^\]]*\])?\.(?:labels|annotations|resource_version|generation)(?:$|[.[])/],
  accessTypes: [RBAC_TYPES],

  // To delete a namespace deletes everything in it.
  dataTypes: [kinds('persistent_volume', 'persistent_volume_claim', 'namespace', 'secret', 'stateful_set')],

  spellings: [
    {
      reason: NO_ORDER,
      types: /^kubernetes_(?:cluster_)?role(?:_binding)?(?:_v1)?$/,
      place: /^(?:subject|rule(?:\.(?:verbs|resources|resource_names|api_groups))?)$/,
      normalise: unordered,
    },
  ],
  derivedDataSources: [/^(?:helm_template|kubectl_(?:file|path)_documents)$/],
  scaledCounts: [[/^kubernetes_(?:deployment|stateful_set)(?:_v1)?$/, /^spec\.replicas$/]],
  // A cluster's controllers put these on the resources of the cloud that it runs in.
  controllerTags: [/^(?:kubernetes\.io\/(?:cluster|created-for)\/|k8s\.io\/cluster-autoscaler\/|karpenter\.sh\/)/],
  stateBackends: [{ name: 'kubernetes', locks: () => true, versioning: 'no' }],
};
