"""Format 1 held each object's class and attributes. This turns it into format 2's records.

It builds no crowdgp class, so it stays as it is when they change.
"""

import json
import zipfile
from io import BytesIO
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from crowdgp.persistence.records import Fields, map_parts, record

CLASS = "__was__"
NEW_ITEM_TAIL = 0.25 / 3  # for each unit of `dependence_`
MODELS = {
    "CrowdGP": "crowdgp",
    "CrowdClassifier": "crowd-classifier",
    "RFFGPCR": "rff",
    "VFFGPCR": "vff",
    "IRCM": "ircm",
    "VGPCR": "vgpcr",
    "GPMV": "gp-mv",
    "Rodrigues": "rodrigues",
    "Raykar": "raykar",
    "Yan": "yan",
    "DawidSkene": "dawid-skene",
    "MajorityVote": "majority-vote",
}


def without_classes(data: bytes) -> bytes:
    """The archive with each crowdgp object as a dict of its attributes and its class's name."""
    copy = BytesIO()
    with zipfile.ZipFile(BytesIO(data)) as old, zipfile.ZipFile(copy, "w") as new:
        for name in old.namelist():
            content: bytes | str = old.read(name)
            if name == "schema.json":
                content = json.dumps(json.loads(content, object_hook=_as_dict_node))
            new.writestr(name, content)
    return copy.getvalue()


def upgrade(value: Any) -> Any:
    if type(value) is Pipeline:
        return record("pipeline", steps=upgrade(value.steps), verbose=value.verbose)
    value = map_parts(upgrade, value)
    if type(value) is not dict:
        return value
    if "__pandas__" in value:
        return record(value.pop("__pandas__"), **value)
    return _as_record(value.pop(CLASS), value) if CLASS in value else value


def _as_dict_node(node: Fields) -> Fields:
    if node.get("__loader__") != "ObjectNode" or not node["__module__"].startswith("crowdgp."):
        return node
    attributes = node["content"]
    attributes["content"][CLASS] = {
        "__class__": "str",
        "__module__": "builtins",
        "__loader__": "JsonNode",
        "content": json.dumps(node["__class__"]),
        "is_json": True,
    }
    key_types = attributes["key_types"]["content"]
    key_types.append({"__class__": "str", "__module__": "builtins", "__loader__": "TypeNode"})
    return attributes


def _as_record(name: str, old: Fields) -> Fields:
    match name:
        case "Inputs" | "View":
            return old
        case "Basis":
            del old["whitener"]
            return old.pop("view") | old
        case "Regression":
            return record("matern-regression", weights=old["weights"], **old["basis"])
        case "Committee":
            return record("committee", **old)
        case "Link":
            return record("linear-log-link", **old)
        case "FourierPosterior":
            del old["value"]
            return record("fourier-posterior", **old.pop("inputs"), **old)
        case "ExactPosterior":
            del old["value"]
            return record("exact-posterior", rows=old.pop("X"), **old)
    predictor = old.pop("posterior_", None)
    scorer, link = old.pop("classifier_", None), old.pop("link_", None)
    if scorer is not None:
        log_shares, tail = np.log(old["class_prior_"]), NEW_ITEM_TAIL * old["dependence_"]
        predictor = record(
            "linked-scores", scorer=scorer, link=link, log_shares=log_shares, tail=tail
        )
    results = {key: old.pop(key) for key in list(old) if key.endswith("_")}
    return record(MODELS[name], params=old, results=results, predictor=predictor)
