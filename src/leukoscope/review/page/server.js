// Requests. Addresses are relative, so each carries the token that is in the page's own.

export function address(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value].flat().map((one) => [name, one]));
  return `api/${path}?${new URLSearchParams(pairs)}`;
}

export const GONE = "The server does not answer. Start leukoscope review again; all that was saved is kept.";

export async function request(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error(GONE);
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  throw new Error(answer.error ?? `The server answered ${response.status}.`);
}

export const get = async (path, query) => (await request(address(path, query))).json();

export const send = (path, body = {}) =>
  request(address(path), {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });

export const post = async (path, body) => (await send(path, body)).json();
