import type { ObjectList } from '../../domain/proof/objects.js';
import type { Documents } from './documents.js';
import { home } from './layout.js';

/** A check may fail after it has saved its list. So the list before it is kept, until a later check sees that it did not fail. */
export interface SavedObjects {
  latest: ObjectList;
  before?: ObjectList;
}

/** The objects of each environment's state, for the next check to compare its own with. */
export class ObjectLists {
  constructor(private readonly documents: Documents) {}

  read(environment: string): Promise<SavedObjects | undefined> {
    return this.documents.read(`${home(environment)}/objects.json`);
  }

  save(environment: string, saved: SavedObjects): Promise<void> {
    return this.documents.write(`${home(environment)}/objects.json`, saved);
  }
}
