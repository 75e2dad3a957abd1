import { unique } from '../../../../domain/lists.js';
import { hclBlock, hclString, hclValue } from '../../../../infra/hcl/render.js';
import type { PolicyDocument } from '../../../../ports/policy.js';
import { audienceIn } from '../identity/job-token.js';

const accountOf = (arn: string): string => arn.split(':')[4] ?? '';
const roleNameOf = (arn: string): string => arn.replace(/.*\//, '');

function variable(name: string, description: string): string {
  return hclBlock(`variable "${name}"`, [
    ['description', hclString(description)],
    ['type', 'string'],
  ]);
}

function planRole(arn: string): string[] {
  const trust = `jsonencode({
    Version = "2012-10-17"
    Statement = [
      {
        Effect    = "Allow"
        Action    = "sts:AssumeRoleWithWebIdentity"
        Principal = { Federated = data.aws_iam_openid_connect_provider.driftwarden.arn }
        Condition = {
          StringEquals = {
            "\${trimprefix(var.oidc_issuer, "https://")}:aud" = ${hclString(audienceIn(arn))}
            "\${trimprefix(var.oidc_issuer, "https://")}:sub" = var.oidc_subject
          }
        }
      },
    ]
  })`;
  return [
    variable(
      'oidc_issuer',
      "The URL that issues the worker's tokens, such as https://token.actions.githubusercontent.com",
    ),
    variable('oidc_subject', "The subject of the worker's tokens, such as system:serviceaccount:NAMESPACE:NAME"),
    hclBlock('data "aws_iam_openid_connect_provider" "driftwarden"', [['url', 'var.oidc_issuer']]),
    hclBlock('resource "aws_iam_role" "driftwarden"', [
      ['name', hclString(roleNameOf(arn))],
      ['path', hclString(arn.replace(/^.*?:role|[^/]*$/g, ''))],
      ['assume_role_policy', trust],
    ]),
  ];
}

/** Creates the plan's role, and attaches each policy to its holder. Another account gets a provider of its own. */
export function renderPolicies(planRoleArn: string, documents: PolicyDocument[]): string {
  const accountApart = (holder: string): string[] =>
    accountOf(holder) === accountOf(planRoleArn) ? [] : [accountOf(holder)];
  const providers = unique(documents.flatMap(({ holder }) => accountApart(holder))).map((account) =>
    hclBlock('# Add the settings that sign in to this account.\nprovider "aws"', [
      ['alias', hclString(`account_${account}`)],
      ['allowed_account_ids', hclValue([account])],
    ]),
  );
  const policies = documents.flatMap(({ name, holder, document }) => {
    const provider = accountApart(holder).map((account): [string, string] => ['provider', `aws.account_${account}`]);
    const label = [name, ...accountApart(holder)].join('_').replace(/\W/g, '_');
    return [
      hclBlock(`resource "aws_iam_policy" "${label}"`, [
        ...provider,
        ['name', hclString(name)],
        ['policy', `jsonencode(${hclValue(document, '  ')})`],
      ]),
      hclBlock(`resource "aws_iam_role_policy_attachment" "${label}"`, [
        ...provider,
        ['role', holder === planRoleArn ? 'aws_iam_role.driftwarden.name' : hclString(roleNameOf(holder))],
        ['policy_arn', `aws_iam_policy.${label}.arn`],
      ]),
    ];
  });
  return [...planRole(planRoleArn), ...providers, ...policies].join('\n\n');
}
