"""What a JSON Schema asks of a value, as far as a reply can be forced to follow it."""

from functools import reduce
from typing import Any
from urllib.parse import unquote

Object = dict[str, Any]

MOST_COUNTED = 256  # Characters or items. PCRE2 writes a counted repeat out, and a pattern has only so much room.
KEYWORDS = ("enum", "anyOf", "oneOf", "allOf", "$ref", "const", "type", "properties", "required", "additionalProperties",
            "items", "prefixItems", "minItems", "maxItems", "minLength", "maxLength")
TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null", list: "array", dict: "object"}


class Refusal(Exception):
    """The request is at fault."""


def current(schema: Any) -> Object:
    """In the words of draft 2020-12. Draft 7, which Zod writes, has a tuple's schemas in `items`."""
    if schema is None or isinstance(schema, bool):
        return {"type": []} if schema is False else {}
    if not isinstance(schema, dict):
        raise Refusal(f"a schema must be an object, true or false, and {str(schema)[:40]!r} is not")
    if isinstance(schema.get("items"), list):
        return schema | {"prefixItems": schema["items"], "items": schema.get("additionalItems")}
    return schema


def fits_nothing(schema: Any) -> bool:
    return current(schema).get("type") == []


def list_in(schema: Object, key: str) -> list[Any]:
    if not isinstance(found := schema.get(key, []), list):
        raise Refusal(f"a schema's `{key}` must be a list")
    return found


def resolve(reference: Any, root: Any) -> Any:
    try:
        start, *steps = unquote(reference).split("/")
        for step in steps:
            root = root[int(step) if isinstance(root, list) else step.replace("~1", "/").replace("~0", "~")]
        if start == "#":
            return root
    except (AttributeError, LookupError, TypeError, ValueError):
        pass
    raise Refusal(f"a schema refers to {str(reference)[:80]!r}, which is not a part of it")


def properties_and_required(schema: Object) -> tuple[Object, list[str]]:
    properties, required = schema.get("properties", {}), schema.get("required", [])
    if not isinstance(properties, dict) or not isinstance(required, list) or not all(isinstance(n, str) for n in required):
        raise Refusal("a schema's `properties` must be an object, and its `required` a list of names")
    return properties, required


def is_constant(schema: Any) -> bool:
    return "const" in current(schema) or len(list_in(current(schema), "enum")) == 1


def members(schema: Object) -> list[tuple[str, Any, bool]]:
    """Each property's name and schema, and whether it is required."""
    properties, required = properties_and_required(schema)
    named = {name: properties.get(name, schema.get("additionalProperties")) for name in [*properties, *required]}
    if forbidden := [name for name in required if fits_nothing(named[name])]:
        raise Refusal(f"a schema requires the property {forbidden[0][:40]!r}, and allows it no value")
    found = [(name, own, name in required) for name, own in named.items() if not fits_nothing(own)]
    # A constant tells a union's choices apart. Behind a nested value, each choice would match that value anew.
    return sorted(found, key=lambda member: not is_constant(member[1]))


def bound(schema: Object, key: str, otherwise: int) -> int:
    value = schema.get(key, otherwise)
    if not isinstance(value, (int, float)) or value % 1 != 0 or value < 0:
        raise Refusal(f"a schema's {key} must be a whole number, 0 or more")
    return int(value)


def counts(schema: Object, of: str) -> tuple[int, int | None]:
    """The least and the most of "Items" or "Length". A most that is too large to hold is None."""
    least, most = bound(schema, "min" + of, 0), bound(schema, "max" + of, MOST_COUNTED + 1)
    if least > min(most, MOST_COUNTED):
        raise Refusal(f"a schema's min{of} must be from 0 to {MOST_COUNTED}, and no more than its max{of}")
    return least, most if most <= MOST_COUNTED else None


def common_types(one: Any, other: Any) -> list[str]:
    both = [each if isinstance(each, list) else [each] for each in (one, other)]
    if unknown := [kind for kind in both[0] + both[1] if kind not in TYPES.values()]:
        raise Refusal(f"a schema has the type {str(unknown[0])[:40]!r}, which JSON lacks")
    return [kind for kind in TYPES.values() if any(kind in kinds for kinds in both)
            and all(kind in kinds or kind == "integer" and "number" in kinds for kinds in both)]


def listed_values(schema: Object) -> list[Any]:
    """Those of its `const` or `enum` that have its type and length."""
    def fits(value: Any) -> bool:
        kind = "integer" if isinstance(value, float) and value.is_integer() else TYPES[type(value)]
        if kind not in common_types(kind, schema.get("type", kind)):
            return False
        return kind != "string" or bound(schema, "minLength", 0) <= len(value) <= bound(schema, "maxLength", len(value))

    return list(filter(fits, [schema["const"]] if "const" in schema else list_in(schema, "enum")))


def combined(one: Any, other: Any) -> Object:
    """A schema for the values that fit both."""
    one, other = current(one), current(other)
    both = one | other
    for key in KEYWORDS:
        if key not in one or key not in other or one[key] == other[key]:
            continue
        if key == "properties":
            ones, others = properties_and_required(one)[0], properties_and_required(other)[0]
            both[key] = {name: combined(ones.get(name), others.get(name)) for name in ones | others}
        elif key in ("required", "allOf"):
            both[key] = list_in(one, key) + list_in(other, key)
        elif key == "type":
            both[key] = common_types(one[key], other[key])
        elif key in ("items", "additionalProperties"):
            both[key] = combined(one[key], other[key])
        elif key == "enum":
            both[key] = [each for each in list_in(one, key) if each in list_in(other, key)]
        elif key.startswith(("min", "max")):
            both[key] = (max if key.startswith("min") else min)(bound(one, key, 0), bound(other, key, 0))
        else:
            raise Refusal(f"a schema asks for two different `{key}` of one value, and only one can be held")
    return both


def alternatives(schema: Object) -> list[Object] | None:
    """Simpler schemas, of which a value must fit one. None if it has no choice to take apart."""
    for key in ("allOf", "anyOf", "oneOf"):
        if key in schema:
            rest, parts = {name: value for name, value in schema.items() if name != key}, list_in(schema, key)
            choices = [reduce(combined, parts, rest)] if key == "allOf" else [combined(rest, each) for each in parts]
            return [each for each in choices if not fits_nothing(each)]
    if isinstance(kinds := schema.get("type"), list):
        return [schema | {"type": kind} for kind in common_types(kinds, kinds)]
    return None


def type_of(schema: Object) -> str | None:
    """Of a schema without alternatives. None allows any value."""
    if schema.get("type") is not None:
        return common_types(schema["type"], schema["type"])[0]
    return "object" if "properties" in schema else "array" if "items" in schema or "prefixItems" in schema else None
