import { devNull } from 'node:os';
import type { CloudVariables } from '../../../../infra/process/environment.js';
import { awsIdentity } from '../settings.js';
import { jobTokenFile, keepJobTokenFresh } from './job-token.js';

const LONGEST_SESSION_NAME = 64;

export const AWS_VARIABLES: CloudVariables = {
  credentials: [
    'AWS_ACCESS_KEY*',
    'AWS_SECRET_*',
    'AWS_SESSION_TOKEN',
    'AWS_SECURITY_TOKEN',
    'AWS_*PROFILE',
    'AWS_ROLE_*',
    'AWS_WEB_IDENTITY_TOKEN_FILE',
    'AWS_CONTAINER_*',
    'AWS_BEARER_TOKEN_*',
  ],
  fallbacksOff: { AWS_CONFIG_FILE: devNull, AWS_SHARED_CREDENTIALS_FILE: devNull, AWS_EC2_METADATA_DISABLED: 'true' },
  keepFresh: keepJobTokenFresh,
  of({ name, identity }, parent) {
    const { aws } = awsIdentity.read(identity);
    if (!aws) return {};
    const tokenFile = aws.tokenFile ?? parent.AWS_WEB_IDENTITY_TOKEN_FILE ?? jobTokenFile(aws.roleArn, parent);
    return {
      AWS_ROLE_ARN: aws.roleArn,
      AWS_ROLE_SESSION_NAME: `driftwarden-${name}`.slice(0, LONGEST_SESSION_NAME),
      ...(tokenFile && { AWS_WEB_IDENTITY_TOKEN_FILE: tokenFile }),
    };
  },
};
