import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import type { DataConverter, Payload } from '@temporalio/common';

/** Anything smaller stays JSON, which Temporal's CLI and UI can show. */
const LARGEST_PLAIN = 256 * 1024;
const ENCODINGS = { plain: 'json/plain', packed: 'json/gzip' };

function recode(from: string, to: string, least: number, convert: (data: Uint8Array) => Promise<Buffer>) {
  const one = async (payload: Payload): Promise<Payload> => {
    const { metadata, data } = payload;
    if (!data || data.length < least || Buffer.from(metadata?.encoding ?? []).toString() !== from) return payload;
    return { metadata: { ...metadata, encoding: Buffer.from(to) }, data: await convert(data) };
  };
  return (payloads: Payload[]): Promise<Payload[]> => Promise.all(payloads.map(one));
}

/** Temporal refuses a payload over 2 MB. Many cases that each name many destroys can pass that, and repeat themselves. */
export const DATA_CONVERTER: DataConverter = {
  payloadCodecs: [
    {
      encode: recode(ENCODINGS.plain, ENCODINGS.packed, LARGEST_PLAIN, promisify(gzip)),
      decode: recode(ENCODINGS.packed, ENCODINGS.plain, 0, promisify(gunzip)),
    },
  ],
};
