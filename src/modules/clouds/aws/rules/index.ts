import { mergeRules, type ProviderRules } from '../../../../domain/cloud-rules.js';
import { AWS_PERMISSIONS } from '../commands/permissions.js';
import { S3_BACKEND } from '../commands/state-backend.js';
import { awsUndoCommand } from '../commands/undo.js';
import { AWS_CODE } from '../imports/rules.js';
import { AWS_MEMBERS } from '../members/rules.js';
import { AWS_CHANGES } from './changes.js';
import { AWS_RISK } from './risk.js';
import { AWS_SPELLINGS } from './spellings.js';

const OBJECTS: ProviderRules = {
  // The provider's destroy leaves these alone.
  stateOnlyTypes: [/^aws_(?:s3_bucket_acl|default_(?:network_acl|route_table|security_group))$/],
  revisionTypes: [
    /^aws_(?:lambda_layer_version|launch_configuration|batch_job_definition|secretsmanager_secret_version|\w+_deployment)$/,
  ],
  namingAttributes: [/^(?:\w+_)?arn$/],
  referenceAttributes: ['arn'],
  generatedIdAttributes: ['cluster_resource_id', 'dbi_resource_id'],
  generatedIdForms: [/^[a-z]+(?:-[a-z]+)?-[\da-f]{8}(?:[\da-f]{9})?$/],
  idScopes: [
    { types: /^aws_s3_(?:bucket_)?object$/, argument: 'bucket' },
    { types: /^aws_lambda_permission$/, argument: 'function_name' },
  ],
  // Version 5 of the provider changed a database's `id` from its name to this.
  idAliases: [{ types: /^aws_db_instance$/, attribute: 'dbi_resource_id', alias: 'resource_id' }],
};

export const AWS_RULES = mergeRules([
  AWS_RISK,
  AWS_SPELLINGS,
  AWS_CHANGES,
  AWS_CODE,
  OBJECTS,
  {
    billedTypes: [/^aws(?:cc)?_/],
    unpricedTypes: [/^awscc_/],
    sizeAttributes: [/^allocated_storage$/i],
    members: [AWS_MEMBERS],
    permissions: [AWS_PERMISSIONS],
    undoCommands: [awsUndoCommand],
    stateBackends: [S3_BACKEND],
  },
]);
