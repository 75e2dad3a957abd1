import type { Json } from '../../domain/json.js';

const [QUOTE, BACKSLASH, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\{}');

/**
 * Streams JSON that is too large to parse whole, and yields each object directly inside the object at `path`, with its
 * key. Only one such object is in memory at a time. The path must not pass through an array.
 */
export async function* objectsAt(
  chunks: AsyncIterable<Buffer>,
  path: string[],
  largestObject: number,
): AsyncGenerator<[string, Json]> {
  /** The key of each object that has been opened and not yet closed. */
  const open: string[] = [];
  let lastString: number[] = [];
  let inString = false;
  let isEscaped = false;
  let parts: Buffer[] | undefined;
  const isWanted = (): boolean => open.length === path.length + 2 && path.every((key, at) => open[at + 1] === key);

  for await (const chunk of chunks) {
    let start = 0;
    for (let index = 0; index < chunk.length; index++) {
      const byte = chunk[index] ?? 0;
      const mayBeKey = open.length <= path.length + 1;
      if (inString) {
        inString = isEscaped || byte !== QUOTE;
        isEscaped = !isEscaped && byte === BACKSLASH;
        if (inString && mayBeKey) lastString.push(byte);
      } else if (byte === QUOTE) {
        inString = true;
        if (mayBeKey) lastString = [];
      } else if (byte === OPEN_OBJECT) {
        open.push(mayBeKey ? (JSON.parse(`"${Buffer.from(lastString).toString()}"`) as string) : '');
        if (isWanted()) {
          parts = [];
          start = index;
        }
      } else if (byte === CLOSE_OBJECT) {
        if (parts && isWanted()) {
          const text = Buffer.concat([...parts, chunk.subarray(start, index + 1)]).toString();
          parts = undefined;
          yield [open.at(-1) ?? '', JSON.parse(text) as Json];
        }
        open.pop();
      }
    }
    parts?.push(chunk.subarray(start));
    if ((parts ?? []).reduce((size, { length }) => size + length, 0) > largestObject)
      throw new Error(`an object in it is larger than ${largestObject} bytes`);
  }
  if (open.length || inString) throw new Error('its JSON is cut short');
}
