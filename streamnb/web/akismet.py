"""Akismet's protocol: POST /1.1/verify-key, comment-check, submit-spam and submit-ham"""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from streamnb.engine.verdicts import VerdictOut
from streamnb.errors import UnavailableError
from streamnb.events import Fields, Message, parse_label, to_fields
from streamnb.storage.exchange import submit_labels
from streamnb.web.access import Caller, Gate
from streamnb.web.bounded import HEADERS, BoundedEndpoint
from streamnb.web.classifying import Scoring, read_question
from streamnb.web.comment import Comment, Form
from streamnb.web.operation import Call
from streamnb.web.refusal import RefusalError
from streamnb.web.threads import Threads
from streamnb.worker.loop import Worker

FORM_TYPE = "application/x-www-form-urlencoded"

_THANKS = "Thanks for making the web a better place."  # clients compare it letter for letter
_LEARNING_SECONDS = 0.5  # some clients give up after 1
_CERTAIN = ("rule", "copy")  # only an exact copy is ever blocked as a copy
_UNKNOWN = Caller("", is_moderator=False)


@dataclass(frozen=True)
class Method:
    path: str
    handler: Callable[[Form, Caller], Awaitable[Response]]  # its docstring is the description


class AkismetEndpoint(BoundedEndpoint):
    """Clients read a wrong key or a missing field from a 200's body. Other faults have a status."""

    def __init__(self, method: Method, gate: Gate) -> None:
        self._method, self._gate = method, gate

    def admit(self, request: Request) -> Caller:
        if request.method != "POST":
            raise RefusalError(405, "bad_method", "use POST, with a form")
        if not self._gate.has_applications:
            raise RefusalError(200, "invalid", "set a token in [http] applications: it is the key")
        if not request.headers.get("content-type", FORM_TYPE).lower().startswith(FORM_TYPE):
            raise RefusalError(415, "not_form", f"send `Content-Type: {FORM_TYPE}`")
        return _UNKNOWN  # the key is in the body

    async def respond(self, body: bytes, call: Call) -> Response:
        form, subdomain = Form(body), call.request.headers.get("host", "").partition(".")[0]
        if not (caller := self._gate.application(form.key or subdomain)):
            raise RefusalError(200, "invalid", "the key is not a token in [http] applications")
        return await self._method.handler(form, caller)

    def refuse(self, refusal: RefusalError) -> Response:
        detail = " ".join(refusal.problem.detail.split()).encode("ascii", "replace").decode()
        headers = HEADERS | refusal.headers | {"x-akismet-debug-help": detail}
        return PlainTextResponse(refusal.problem.error, refusal.status, headers)


class Akismet:
    def __init__(self, worker: Worker, scoring: Scoring, threads: Threads) -> None:
        self._worker, self._scoring, self._threads = worker, scoring, threads
        self._classes = worker.settings.model.classes
        self.methods = [
            Method("/1.1/verify-key", self.verify_key),
            Method("/1.1/comment-check", self.comment_check),
            Method("/1.1/submit-spam", self.submit_spam),
            Method("/1.1/submit-ham", self.submit_ham),
        ]

    async def verify_key(self, form: Form, caller: Caller) -> Response:
        """`valid`, if the key is an application's token."""
        if "blog" not in form:
            raise RefusalError(200, "invalid", 'Empty "blog" value')
        return _reply("valid")

    async def comment_check(self, form: Form, caller: Caller) -> Response:
        """`true` for the actions review and block, and `false` for allow."""
        for name in ("blog", "user_ip"):
            if name not in form:
                raise RefusalError(200, f"Missing required field: {name}.", f'Empty "{name}" value')
        comment = Comment(form)
        if comment.is_test_spam or comment.is_by_administrator:
            return _reply("true" if comment.is_test_spam else "false")
        question = read_question(comment.fields | to_fields(ip=comment.ip), salvage=True)
        message, headers = question.message, {}
        if comment.is_test:
            (verdict,) = await self._threads.run(partial(self._try_out, message))
        else:
            # Judged with no id, a comment that is posted again is one more copy, and not an edit.
            message.id = f"recheck {message.author or message.ip}" if comment.is_recheck else ""
            question.keep_as = headers["x-akismet-guid"] = comment.id
            (verdict,) = await self._scoring.join([question])
        if verdict.action == "block" and verdict.reason in _CERTAIN:
            headers["x-akismet-pro-tip"] = "discard"
        return _reply("false" if verdict.action == "allow" else "true", headers)

    async def submit_spam(self, form: Form, caller: Caller) -> Response:
        """Label the comment `spam`, or with the second class if there is none of that name."""
        label = "spam" if "spam" in self._classes[1:] else self._classes[1]
        return await self._submit(Comment(form), label, caller)

    async def submit_ham(self, form: Form, caller: Caller) -> Response:
        """Label the comment with the first class."""
        return await self._submit(Comment(form), self._classes[0], caller)

    def _try_out(self, message: Message) -> list[VerdictOut]:
        """With nothing stored, and nothing counted towards a flood."""
        with self._worker.judge.in_session() as engine:
            return engine.judge([message]).as_rows([message], model=0)

    async def _submit(self, comment: Comment, label: str, caller: Caller) -> Response:
        if not (comment.is_test or comment.is_test_spam):
            fields = comment.fields | to_fields(id=comment.id, label=label, by=caller.name)
            parse_label(fields, self._classes)
            # Few clients ever try again, and the stream keeps a label until a worker is ready.
            await self._threads.run(partial(self._add_label, fields), needs_model=False)
        return _reply(_THANKS)

    def _add_label(self, fields: Fields) -> None:
        submission = submit_labels(self._worker.db, [fields])
        if not self._worker.unready:
            with suppress(UnavailableError):  # the label is in; this is so the next check has it
                submission.answers(_LEARNING_SECONDS)


def _reply(text: str, headers: dict[str, str] | None = None) -> Response:
    return PlainTextResponse(text, 200, HEADERS | (headers or {}))
