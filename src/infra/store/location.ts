export interface S3Location {
  kind: 's3';
  bucket: string;
  region: string | undefined;
}

export interface BlobLocation {
  kind: 'blob';
  containerUrl: string;
}

/** `prefix` is empty or ends in a slash; `url` does not. */
export type CloudLocation = (S3Location | BlobLocation) & { url: string; prefix: string };

const PREFIX = String.raw`((?:/\w[\w.=-]*)*)/?`;
const S3 = new RegExp(String.raw`^s3://([a-z\d][a-z\d.-]{1,61}[a-z\d])${PREFIX}(?:\?region=([a-z\d-]+))?$`);

/** Only such a host is sent a token. An emulator has its account in the path. */
const ACCOUNT = String.raw`[a-z\d]{3,24}\.(?:[a-z\d]+\.)?blob\.[a-z\d.-]+(?::\d+)?|127\.0\.0\.1:\d+/[a-z\d]{3,24}`;
const BLOB = new RegExp(String.raw`^(https://(?:${ACCOUNT})/[a-z\d][a-z\d-]{2,62})${PREFIX}$`);

export const STORE_FORMS =
  'must be a folder, s3://BUCKET/PREFIX or https://ACCOUNT.blob.core.windows.net/CONTAINER/PREFIX, with no key or signature in it';

export const isUrl = (location: string): boolean => /^[a-z][a-z\d]+:\//i.test(location);

export function cloudLocationOf(location: string): CloudLocation | undefined {
  const [, root = '', path = '', region] = S3.exec(location) ?? BLOB.exec(location) ?? [];
  if (!root) return undefined;
  const prefix = path && `${path.slice(1)}/`;
  return location.startsWith('s3:')
    ? { kind: 's3', bucket: root, region, prefix, url: `s3://${root}${path}` }
    : { kind: 'blob', containerUrl: root, prefix, url: `${root}${path}` };
}
