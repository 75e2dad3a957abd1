import { parseHcl } from '../../src/infra/hcl/parse.js';
import { isPinned } from '../../src/modules/engines/terraform/run/init-inputs.js';

const COMMIT = '0123456789abcdef0123456789abcdef01234567';

test.each([
  ['"../modules/app"', '', true],
  ['"terraform-aws-modules/vpc/aws"', '"5.1.2"', true],
  ['"app.terraform.io/team/vpc/aws//modules/nat"', '"= 5.1.2"', true],
  [`"git::https://example.com/vpc.git//nat?depth=1&ref=${COMMIT}"`, '', true],
  [`"github.com/team/vpc?ref=${COMMIT}"`, '', true],
  ['"terraform-aws-modules/vpc/aws"', '', false],
  ['"terraform-aws-modules/vpc/aws"', '"~> 5.1.2"', false],
  ['"terraform-aws-modules/vpc/aws"', '"5.1.2, < 6"', false],
  ['"terraform-aws-modules/vpc/aws"', 'var.release', false],
  ['"git::https://example.com/vpc.git?ref=v1.2.3"', '', false],
  ['"github.com/team/vpc"', '', false],
  [`"https://example.com/vpc.zip?ref=${COMMIT}"`, '', false],
  ['"/srv/modules/vpc"', '', false],
  ['"./${var.which}"', '', false],
  ['local.source', '', false],
])('a module with source %s and version %s is pinned: %s', async (source, version, pinned) => {
  const { blocks } = await parseHcl(`module "m" {\n  source = ${source}\n  ${version && `version = ${version}`}\n}\n`);
  expect(isPinned(blocks[0])).toBe(pinned);
});
