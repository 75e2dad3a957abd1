export const environmentUrl = (environment: string): string => `/environments/${encodeURIComponent(environment)}`;

export const caseUrl = (environment: string, id: string): string =>
  `${environmentUrl(environment)}/cases/${encodeURIComponent(id)}`;

export const checkUrl = (environment: string, id: string): string =>
  `${environmentUrl(environment)}/checks/${encodeURIComponent(id)}`;

export const unmanagedUrl = (environment: string): string => `${environmentUrl(environment)}/unmanaged`;

export function withQuery(path: string, query: Record<string, string | number | undefined>): string {
  const given = Object.entries(query).flatMap(([key, value]) => (value ? [`${key}=${encodeURIComponent(value)}`] : []));
  return given.length ? `${path}?${given.join('&')}` : path;
}
