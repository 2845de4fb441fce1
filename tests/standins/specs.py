"""Checks against the platforms' published specs, the only witnesses that we didn't write.

They are telegram-api.json from PaulSonOfLars/telegram-bot-api-spec and discord-openapi.json from
discord/discord-api-spec. Without them every check passes.
"""

import json
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parents[3] / "shared" / "specs"
_SCALARS = {"Integer": int, "String": str, "Boolean": bool, "Float": int | float}


@cache
def _load(name):
    path = FOLDER / name
    return json.loads(path.read_text("utf-8")) if path.exists() else None


def telegram_request_faults(method, form):
    """`form` is as sent: strings, with JSON in those that hold anything else."""
    if not (spec := _load("telegram-api.json")):
        return []
    if method not in spec["methods"]:
        return [f"{method} is not a method"]
    fields = spec["methods"][method].get("fields", [])
    strings = {field["name"] for field in fields if field["types"] == ["String"]}
    values = {name: text if name in strings else json.loads(text) for name, text in form.items()}
    return _field_faults(spec, method, fields, values)


def telegram_update_faults(update):
    spec = _load("telegram-api.json")
    return _type_faults(spec, "update", ["Update"], update) if spec else []


def _field_faults(spec, where, fields, values):
    known = {field["name"]: field for field in fields}
    faults = [f"{where} lacks {n}" for n, f in known.items() if f["required"] and n not in values]
    for name, value in values.items():
        if name in known:
            faults += _type_faults(spec, f"{where}.{name}", known[name]["types"], value)
        else:
            faults.append(f"{where} has no field {name}")
    return faults


def _type_faults(spec, where, kinds, value):
    """The faults under whichever of `kinds` fits best."""

    def faults_as(kind):
        if kind in _SCALARS:
            return [] if isinstance(value, _SCALARS[kind]) else [f"{where} is not {kind}"]
        if kind.startswith("Array of "):
            if not isinstance(value, list):
                return [f"{where} is not an array"]
            inner = [kind.removeprefix("Array of ")]
            return [fault for item in value for fault in _type_faults(spec, where, inner, item)]
        if subtypes := spec["types"][kind].get("subtypes"):
            return _type_faults(spec, where, subtypes, value)
        if not isinstance(value, dict):
            return [f"{where} is not {kind}"]
        return _field_faults(spec, where, spec["types"][kind].get("fields", []), value)

    return min(map(faults_as, kinds), key=len)


def discord_request_faults(method, path, body):
    """`path` is the spec's template, such as /channels/{channel_id}/messages."""
    if not (spec := _load("discord-openapi.json")):
        return []
    if (operation := spec["paths"].get(path, {}).get(method.lower())) is None:
        return [f"{method} {path} is not an operation"]
    if body is None or "requestBody" not in operation:
        return []
    errors = _discord_validator(method.lower(), path).iter_errors(_with_string_ids(body))
    return [f"{method} {path}: {error.message[:300]}" for error in errors]


@cache
def _discord_validator(method, path):
    from jsonschema import Draft202012Validator

    spec = _load("discord-openapi.json")
    schema = spec["paths"][path][method]["requestBody"]["content"]["application/json"]["schema"]
    return Draft202012Validator(schema | {"components": spec["components"]})


def _with_string_ids(body):
    """discord.py sends a reference's ids as numbers, which Discord takes and the spec omits."""
    if isinstance(body, dict) and (reference := body.get("message_reference")):
        ids = {name: str(value) for name, value in reference.items() if name.endswith("_id")}
        return body | {"message_reference": reference | ids}
    return body
