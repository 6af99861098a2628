// Calls to the worker. The token lasts as long as the tab, and is never a cookie.

const PATIENCE_MS = 20_000; // the worker itself waits up to 5 s for a label's decision

export class Refusal extends Error {
  constructor({ error = "offline", detail = "" }) {
    super(detail);
    this.code = error;
  }

  get wantsToken() {
    return ["bad_token", "moderators_only"].includes(this.code);
  }

  get mayPass() {
    return this.wantsToken || ["offline", "unavailable"].includes(this.code);
  }
}

export const signIn = (token) => sessionStorage.setItem("token", token);
export const signOut = () => sessionStorage.removeItem("token");
export const hasToken = () => Boolean(sessionStorage.getItem("token"));

export async function call(operation, body = {}, options = {}) {
  const headers = { "Content-Type": "application/json" };
  const token = sessionStorage.getItem("token");
  if (token && !/^[!-~]+$/.test(token)) throw new Refusal({ error: "bad_token" });
  if (token) headers.Authorization = `Bearer ${token}`;
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const request = { method: "POST", headers, body: JSON.stringify(body), signal, ...options };
  let response, reply;
  try {
    response = await fetch(`v1/review/${operation}`, request);
    reply = await response.json();
  } catch (error) {
    const code = response?.status === 500 ? "fault" : "offline";
    throw new Refusal({ error: code, detail: error.message });
  }
  if (!response.ok) throw new Refusal(reply);
  return reply;
}
