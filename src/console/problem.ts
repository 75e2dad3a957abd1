import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { UserError } from '../domain/errors.js';

/** An error with the HTTP status to answer with. */
export class Problem extends UserError {
  override name = 'Problem';

  constructor(
    readonly status: ContentfulStatusCode,
    message: string,
  ) {
    super(message);
  }
}
