"""The form that an Akismet client posts, and the message in it."""

from functools import cached_property
from hashlib import blake2b, sha256
from urllib.parse import unquote_to_bytes

from streamnb.errors import InvalidEntryError
from streamnb.events import to_fields

# The fields that are read, for /openapi.json. The client's headers and cookies are not among them.
FORM_FIELDS = (
    *("api_key", "key", "blog", "blog_charset", "user_ip", "user_role", "is_test"),
    *("comment_content", "comment_author", "comment_author_email", "comment_author_url"),
    *("comment_type", "comment_date_gmt", "recheck_reason", "honeypot_field_name"),
)

_MAX_FIELDS = 2000
_MAX_KEY_BYTES = 4096
_AUTHOR_DIGITS = 32
_SPAM_NAMES = ("akismet-guaranteed-spam", "viagra-test-123")
_SPAM_EMAIL = "akismet-guaranteed-spam@example.com"
_AS_BROWSERS_MEAN = {"gb2312": "gb18030", "gbk": "gb18030"}


class Form:
    """A value is unescaped when it is asked for, so a stranger's 4 MiB cost next to nothing."""

    def __init__(self, body: bytes) -> None:
        parts = body.split(b"&", _MAX_FIELDS)
        if len(parts) > _MAX_FIELDS:
            raise InvalidEntryError("too_large", f"the form has over {_MAX_FIELDS} fields")
        self._escaped = dict(part.partition(b"=")[::2] for part in parts)

    def __contains__(self, name: str) -> bool:
        return name.encode() in self._escaped

    def __getitem__(self, name: str) -> str:
        """Empty if it is missing."""
        escaped = self._escaped.get(name.encode("utf-8", "replace"))
        try:
            return _unescape(escaped).decode(self._charset, "replace") if escaped else ""
        except LookupError, ValueError:
            raise InvalidEntryError("bad_charset", "blog_charset is no known encoding") from None

    @property
    def key(self) -> str:
        escaped = self._escaped.get(b"api_key") or self._escaped.get(b"key", b"")
        return _unescape(escaped[:_MAX_KEY_BYTES]).decode("latin-1")

    @cached_property
    def _charset(self) -> str:
        escaped = self._escaped.get(b"blog_charset") or b"utf-8"
        name = _unescape(escaped).decode("ascii").lower()
        return _AS_BROWSERS_MEAN.get(name, name)


class Comment:
    def __init__(self, form: Form) -> None:
        email, name = form["comment_author_email"].strip().lower(), form["comment_author"].strip()
        self.is_test = form["is_test"].lower() not in ("", "0", "false")
        self.is_test_spam = name in _SPAM_NAMES or email == _SPAM_EMAIL
        self.is_by_administrator = form["user_role"] == "administrator"
        self.is_recheck = bool(form["recheck_reason"])
        self.ip = form["user_ip"].strip()
        text, kind = form["comment_content"], form["comment_type"] or "comment"
        attrs: dict[str, str | bool] = {}
        if kind != "comment" or not text:  # a signup has no text, and a message needs something
            attrs["comment_type"] = kind
        if (honeypot := form["honeypot_field_name"]) and form[honeypot]:
            attrs["honeypot"] = True
        self.fields = to_fields(
            text=text,
            attrs=attrs or None,
            author=_conceal(email) if email else None,
            author_name=name,
            author_url=form["comment_author_url"].strip(),
            time=form["comment_date_gmt"],
            private=1 if kind == "message" else None,
        )

    @property
    def id(self) -> str:
        """From what the commenter wrote, which a site sends alike to check and to submit.

        White space does not count, as sites tidy it when they save. Nor does the address, which
        could be guessed from the digest.
        """
        names = (b"author", b"author_name", b"author_url", b"text")
        written = [b" ".join(self.fields.get(name, b"").split()) for name in names]
        return "akismet-" + blake2b(b"\xff".join(written), digest_size=12).hexdigest()


def _conceal(email: str) -> str:
    """With no secret in it, so that `sha256sum` gives an operator the `author` to erase or ban."""
    return sha256(email.encode("utf-8", "replace")).hexdigest()[:_AUTHOR_DIGITS]


def _unescape(escaped: bytes) -> bytes:
    return unquote_to_bytes(escaped.replace(b"+", b" "))
