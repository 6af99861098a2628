"""The OpenAPI description, made from the operations that are served."""

from collections.abc import Sequence
from importlib.metadata import version
from inspect import getdoc
from typing import Any

import msgspec

from streamnb.web.akismet import FORM_TYPE, Method
from streamnb.web.bounded import MAX_BODY_BYTES
from streamnb.web.comment import FORM_FIELDS
from streamnb.web.operation import Operation
from streamnb.web.refusal import Problem

_REFUSALS = {
    "400": "The body is not JSON.",
    "401": "The token is missing or unknown.",
    "403": "The caller, the address or the calling site is not allowed.",
    "413": f"The body is over {MAX_BODY_BYTES} bytes, or a field or a list is over its limit.",
    "415": "The content type is not application/json.",
    "422": "The JSON cannot be used.",
    "4XX": "Another fault in the request.",
    "503": "The worker is not ready, or Redis did not answer. Try again.",
}


def describe(operations: Sequence[Operation], akismet: Sequence[Method]) -> dict[str, Any]:
    types = [Problem, *(op.body for op in operations), *(op.reply for op in operations)]
    schemas, components = msgspec.json.schema_components(
        types, ref_template="#/components/schemas/{name}"
    )
    _narrow_to_http(components["VerdictOut"])
    content = {
        described: {"application/json": {"schema": schema}}
        for described, schema in zip(types, schemas, strict=True)
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "streamnb", "version": version("streamnb")},
        "paths": {op.path: {"post": _describe_one(op, content)} for op in operations}
        | {method.path: {"post": _describe_akismet(method)} for method in akismet},
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{"token": []}, {}],
    }


def _narrow_to_http(verdict: dict[str, Any]) -> None:
    """The type also serves the stream. Here `probs` is always given, and none of these is null."""
    verdict["required"].append("probs")
    for name in ("probs", "would_action", "detail"):
        choices = verdict["properties"][name]["anyOf"]
        (verdict["properties"][name],) = (c for c in choices if c != {"type": "null"})


def _describe_one(operation: Operation, content: dict[Any, Any]) -> dict[str, Any]:
    refusals = {
        status: {"description": meaning, "content": content[Problem]}
        for status, meaning in _REFUSALS.items()
    }
    return {
        "operationId": operation.path.removeprefix("/v1/").replace("/", "_"),
        "description": getdoc(operation.handler),
        "tags": ["moderators" if operation.moderators_only else "applications"],
        "parameters": [
            {"name": name, "in": "query", "schema": {"type": "boolean"}} for name in operation.flags
        ],
        "requestBody": {"required": True, "content": content[operation.body]},
        "responses": {"200": {"description": "Done.", "content": content[operation.reply]}}
        | refusals,
    }


def _describe_akismet(method: Method) -> dict[str, Any]:
    string = {"type": "string"}
    form = {"type": "object", "properties": dict.fromkeys(FORM_FIELDS, string)}
    text = {"content": {"text/plain": {"schema": string}}}
    return {
        "operationId": "akismet_" + method.path.rpartition("/")[2].replace("-", "_"),
        "description": getdoc(method.handler),
        "tags": ["akismet"],
        "security": [],  # the key is in the form
        "requestBody": {"required": True, "content": {FORM_TYPE: {"schema": form}}},
        "responses": {
            "200": {"description": "The answer, `invalid` for a wrong key, or a missing field."}
            | text,
            "default": {"description": "A fault, which X-akismet-debug-help explains."} | text,
        },
    }
