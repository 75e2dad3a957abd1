import { FolderStore } from './folder-store.js';
import { Store } from './store.js';

export function openStore(location: string): Store {
  return new Store(new FolderStore(location));
}
