import { z } from 'zod';
import { UserError } from '../../../domain/errors.js';
import type { Variables } from '../../../infra/process/environment.js';

export type AzureCloudName = 'public' | 'usgovernment' | 'china';

export interface Endpoints {
  resourceManager: string;
  authority: string;
  /** The SDKs ask for the public cloud's scope whatever their endpoint is, unless they are given this. */
  scope: string;
  storageSuffix: string | undefined;
}

const endpoints = (host: string, authority: string, storageSuffix: string): Endpoints => ({
  resourceManager: `https://${host}`,
  authority: `https://${authority}`,
  scope: `https://${host}/.default`,
  storageSuffix,
});

const CLOUDS: Record<AzureCloudName, Endpoints> = {
  public: endpoints('management.azure.com', 'login.microsoftonline.com', 'core.windows.net'),
  usgovernment: endpoints('management.usgovcloudapi.net', 'login.microsoftonline.us', 'core.usgovcloudapi.net'),
  china: endpoints('management.chinacloudapi.cn', 'login.chinacloudapi.cn', 'core.chinacloudapi.cn'),
};

/** The azurerm provider's names for each cloud. */
const NAMES: Record<string, AzureCloudName> = {
  public: 'public',
  global: 'public',
  china: 'china',
  usgovernment: 'usgovernment',
  usgovernmentl4: 'usgovernment',
  usgovernmentl5: 'usgovernment',
};

export function cloudNameOf({ ARM_ENVIRONMENT = '' }: Variables): AzureCloudName | undefined {
  return NAMES[ARM_ENVIRONMENT.trim().toLowerCase() || 'public'];
}

export function cloudOfStorageHost(host: string): string | undefined {
  return Object.entries(CLOUDS).find(([, { storageSuffix = '' }]) => host.endsWith(`.blob.${storageSuffix}`))?.[0];
}

const Metadata = z.object({
  resourceManager: z.url(),
  authentication: z.object({ loginEndpoint: z.url(), audiences: z.array(z.string()).optional() }),
  suffixes: z.object({ storage: z.string().optional() }).optional(),
});

/** Finds the endpoints as the provider does: from a metadata host if one is set, or else by the cloud's name. */
export async function findEndpoints(env: Variables, getJson: (url: string) => Promise<unknown>): Promise<Endpoints> {
  if (env.ARM_METADATA_HOSTNAME) {
    const reply = await getJson(`https://${env.ARM_METADATA_HOSTNAME}/metadata/endpoints?api-version=2022-09-01`);
    const { data } = Metadata.safeParse(reply);
    if (!data) throw new UserError('ARM_METADATA_HOSTNAME does not answer with the endpoints of a cloud');
    const resourceManager = data.resourceManager.replace(/\/$/, '');
    return {
      resourceManager,
      authority: data.authentication.loginEndpoint,
      scope: `${data.authentication.audiences?.[0] ?? resourceManager}/.default`,
      storageSuffix: data.suffixes?.storage,
    };
  }
  const name = cloudNameOf(env);
  if (!name) throw new UserError('ARM_ENVIRONMENT must be public, usgovernment or china');
  return CLOUDS[name];
}
