import { hash } from 'node:crypto';
import { GetProductsCommand, PricingClient, type Filter } from '@aws-sdk/client-pricing';
import type {
  PriceCache,
  PriceList,
  PriceQuery,
  Rate,
  RegionHints,
  Tariff,
} from '../../../../domain/price/price-list.js';
import { NotPriced, type Values } from '../../../../domain/price/values.js';
import { SECOND } from '../../../../domain/time.js';
import { requestHandlerFor, type AwsClients, type ClientSettings } from '../clients.js';
import { EC2_TARIFFS } from './ec2.js';
import { ratesOfProduct } from './product.js';
import { RDS_TARIFFS } from './rds.js';
import { SERVICE_TARIFFS } from './services.js';

/** One endpoint serves the prices of every commercial region. */
const ENDPOINT_REGION = 'us-east-1';
const MOST_PAGES = 20;

const TARIFFS: Record<string, Tariff> = { ...EC2_TARIFFS, ...RDS_TARIFFS, ...SERVICE_TARIFFS };

const FREE_TYPES = [
  /^aws_(?:iam_|default_|organizations_|ssoadmin_|identitystore_|network_acl|vpc_security_group_|security_group)/,
  /^aws_(?:vpc|subnet|route|route_table|internet_gateway|network_interface|key_pair|ec2_tag|vpc_dhcp_options)$/,
  /^aws_(?:kms_alias|lambda_permission|(?:lb|alb)_(?:listener|listener_rule|target_group)|volume_attachment)$/,
  /^aws_(?:s3_bucket_(?:acl|public_access_block|ownership_controls)|\w+_(?:subnet|parameter|option)_group)$/,
  /^aws_(?:eip|route_table|main_route_table|vpc_dhcp_options)_association$/,
  /^aws_(?:s3_bucket|sqs_queue|sns_topic|ecr_repository|ecr_lifecycle)_policy$/,
];

function ownRegion(values: Values | undefined): string | undefined {
  if (values?.has('region')) return values.text('region');
  if (values?.has('availability_zone')) return /^[a-z-]+\d+/.exec(values.text('availability_zone'))?.[0];
  return (values?.has('arn') && values.text('arn').split(':')[3]) || undefined;
}

function explained(error: unknown): unknown {
  const { name } = error as Error;
  if (/AccessDenied/.test(name)) return new Error('access was denied; allow pricing:GetProducts');
  if (/Throttl/.test(name)) return new Error('it kept throttling the lookups');
  if (name === 'CredentialsProviderError') return new Error('the worker has no AWS credentials');
  return name === 'InvalidParameterException' ? new NotPriced('the AWS Price List refused the query') : error;
}

export class AwsPriceList implements PriceList {
  readonly name = 'the AWS Price List';
  private readonly settings: ClientSettings;

  constructor(
    private readonly clients: AwsClients,
    readonly cache: PriceCache,
  ) {
    this.settings = { ...clients.settingsFor('PRICING', ENDPOINT_REGION), maxAttempts: 2 };
  }

  bills(type: string): boolean {
    return type.startsWith('aws_') && !FREE_TYPES.some((pattern) => pattern.test(type));
  }

  tariffOf(type: string): Tariff | undefined {
    return TARIFFS[type];
  }

  regionOf(_type: string, values: Values, { live }: RegionHints): string {
    const { regions } = this.clients;
    const region = ownRegion(values) ?? ownRegion(live) ?? (regions.length === 1 ? regions[0] : undefined);
    if (!region) throw new NotPriced('its region is not in the plan');
    if (!/^(?!cn-)[a-z]{2}-[a-z]+-\d+$/.test(region)) throw new NotPriced(`${region} is not a commercial AWS region`);
    return region;
  }

  cacheKey(query: PriceQuery): string {
    return `aws-${hash('sha256', JSON.stringify([this.settings.endpoint, query]))}`;
  }

  async fetch({ ServiceCode, ...fields }: PriceQuery, abortSignal: AbortSignal): Promise<Rate[]> {
    const Filters = Object.entries(fields).map(([Field, Value]): Filter => ({ Type: 'TERM_MATCH', Field, Value }));
    const client = new PricingClient({
      ...this.settings,
      requestHandler: requestHandlerFor(this.clients.env, 8 * SECOND),
    });
    const rates: Rate[] = [];
    let NextToken: string | undefined;
    try {
      for (let page = 0; page < MOST_PAGES; page++) {
        const command = new GetProductsCommand({ ServiceCode, Filters, NextToken, MaxResults: 100 });
        const reply = await client.send(command, { abortSignal });
        rates.push(...((reply.PriceList ?? []) as unknown[]).map(String).flatMap(ratesOfProduct));
        NextToken = reply.NextToken;
        if (!NextToken) return rates;
      }
    } catch (error) {
      throw explained(error);
    } finally {
      client.destroy();
    }
    throw new NotPriced(`more than ${MOST_PAGES} pages of prices match`);
  }
}
