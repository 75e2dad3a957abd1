import type { ProviderRules } from '../../../../domain/cloud-rules.js';
import { NO_ORDER, unordered } from '../../../../domain/plan/spelling-rules.js';

export const KUBERNETES_CHANGES: ProviderRules = {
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
