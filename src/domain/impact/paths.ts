/** Among an environment's inputs, this means that the plan may read any file. */
export const ANY_FILE = '.';

const MOST_HOPS = 40;

/** Both paths are normalised, and relative to the top of the repository. */
const isWithin = (folder: string, path: string): boolean =>
  folder === ANY_FILE || path === folder || path.startsWith(`${folder}/`);

/** The inputs, and where the symbolic links in them or above them lead. `links` gives each link's target. */
export function throughLinks(inputs: string[], links: Map<string, string>): string[] {
  const found = new Set(inputs);
  let latest = inputs;
  for (let hops = 0; latest.length; hops++) {
    if (hops === MOST_HOPS) return [ANY_FILE];
    const targets = latest.flatMap((path) =>
      [...links].flatMap(([link, target]) => {
        if (isWithin(path, link)) return target;
        return isWithin(link, path) ? `${target}${path.slice(link.length)}`.replace(/^\.\//, '') : [];
      }),
    );
    latest = [...new Set(targets)].filter((path) => !found.has(path));
    for (const path of latest) found.add(path);
  }
  return [...found];
}

/**
 * Whether a changed file is among the inputs. An input may also lie below a changed file, because git reports a
 * submodule or a link as one file.
 */
export function reaches(changedFiles: string[], inputs: string[]): boolean {
  return changedFiles.some((file) => inputs.some((input) => isWithin(input, file) || isWithin(file, input)));
}
