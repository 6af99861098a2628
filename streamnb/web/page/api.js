// Calls to the worker. The token lasts as long as the tab, and is never a cookie.

export class Refusal extends Error {
  constructor({ error, detail }) {
    super(detail);
    this.code = error;
  }
}

export const signIn = (token) => sessionStorage.setItem("token", token);
export const signOut = () => sessionStorage.removeItem("token");

export async function call(operation, body = {}, options = {}) {
  const headers = { "Content-Type": "application/json" };
  const token = sessionStorage.getItem("token");
  if (token) headers.Authorization = `Bearer ${token}`;
  const request = { method: "POST", headers, body: JSON.stringify(body), ...options };
  let response, reply;
  try {
    response = await fetch(`v1/review/${operation}`, request);
    reply = await response.json();
  } catch (error) {
    throw new Refusal({ error: "offline", detail: error.message });
  }
  if (!response.ok) throw new Refusal(reply);
  return reply;
}
