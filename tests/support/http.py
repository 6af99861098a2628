"""Calling a worker's API the way that an application or the review page does."""

import json
import urllib.error
import urllib.request

TOKENS = {
    "mei": "mei-token-0123456789",
    "ana": "ana-token-0123456789",
    "forum": "forum-token-0123456",
}
WITH_TOKENS = """
[http]
moderators = {{ mei = "{mei}", ana = "{ana}" }}
applications = {{ forum = "{forum}" }}
""".format(**TOKENS)
RULES = """
[[rules]]
action = "block"
authors = ["banned"]
[[rules]]
action = "review"
authors = ["watched"]
"""


def hold(site, *messages, author="watched"):
    """Send messages that RULES puts in a queue, whatever the model thinks."""
    return site.send(*(message | {"author": author} for message in messages))


class Api:
    def __init__(self, worker, caller=None):
        self.address = worker.address
        self.headers = {"Content-Type": "application/json"}
        if caller:
            self.headers["Authorization"] = f"Bearer {TOKENS[caller]}"

    def request(self, path, body=None, headers=None):
        """The status, headers and bytes of a POST, or of a GET if there is no body."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        request = urllib.request.Request(self.address + path, data, self.headers | (headers or {}))
        try:
            response = urllib.request.urlopen(request, timeout=30)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, response.headers, response.read()

    def post(self, path, body):
        status, _, reply = self.request(path, body)
        assert status == 200, reply
        return json.loads(reply)

    def refusal(self, path, body=None, headers=None):
        """The status and the error's code."""
        status, _, reply = self.request(path, body, headers)
        assert status >= 400, reply
        return status, json.loads(reply)["error"]

    def review(self, operation, **body):
        return self.post(f"/v1/review/{operation}", body)
