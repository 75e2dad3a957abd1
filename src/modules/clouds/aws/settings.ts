import { z } from 'zod';
import { listOf, oneLine, section, text } from '../../../infra/settings/values.js';
import { defineSettings } from '../../../ports/module.js';

const REGION = /^[a-z]{2,4}(?:-[a-z]+)+-\d+$/;

const roleArn = text.regex(/^arn:[\w-]+:iam::\d{12}:role\/\S+$/, 'must be the ARN of an IAM role');

const AwsSettings = z.strictObject({
  regions: listOf(text.toLowerCase().regex(REGION, 'must be a region, such as eu-west-1')),
  profile: oneLine.optional(),
  roleArn: roleArn.optional(),
});
export type AwsSettings = z.output<typeof AwsSettings>;

export const awsSettings = defineSettings({ aws: section(AwsSettings) });

export const awsIdentity = defineSettings({ aws: z.strictObject({ roleArn, tokenFile: text.optional() }).optional() });

export const awsScope = defineSettings({
  regions: listOf(
    text
      .toLowerCase()
      .refine((region) => region === 'global' || REGION.test(region), 'must be a region, such as eu-west-1, or global'),
  ),
});
