"""The names of a result's fields, to set beside their declarations."""

from kilnsim.results.fields import Fields

FIELDS = Fields()


def names_in(node, prefix=""):
    if isinstance(node, list) and node and all(isinstance(each, dict) for each in node):
        node = dict(enumerate(node))
    if isinstance(node, dict):
        return {name for key, value in node.items() for name in names_in(value, f"{prefix}{key}.")}
    # An empty list or a null may stand for a group, such as the apps of a run that has none.
    is_empty_group = node in ([], None) and any(each.pattern.startswith(prefix) for each in FIELDS.all())
    return set() if is_empty_group else {prefix.removesuffix(".")}


def undeclared_in(document):
    return sorted(name for name in names_in(document) if not FIELDS.find(name))
