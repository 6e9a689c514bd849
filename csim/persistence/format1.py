"""The frozen reader of format 1. It rewrites such a document as one of format 2.

It works on the JSON alone, so no change to csim's classes can reach it. Do not edit it.
"""

from csim.support.state import InvalidState


class _Fields(dict[str, object]):
    def __missing__(self, name: str) -> object:
        raise InvalidState(f"{name} is missing")


def migrate(document: object) -> dict[str, object]:
    """Format 1 held an estimator's parameters and all its attributes in one object."""
    name, old = _untag(document)
    inputs = {key: old[key] for key in ("n_features_in_", "feature_names_in_") if key in old}
    parameters = {key: value for key, value in old.items() if "_" not in (key[:1], key[-1:])}
    return {"estimator": {name: parameters}, **inputs, "model": _model(name, old)}


def _untag(node: object) -> tuple[str, _Fields]:
    if isinstance(node, dict) and len(node) == 1:
        ((tag, fields),) = node.items()
        if isinstance(fields, dict):
            return tag, _Fields(fields)
    raise InvalidState("an object is malformed")


def _renamed(old: _Fields, **names: str) -> dict[str, object]:
    return {new: old[name] for new, name in names.items()}


def _model(name: str, old: _Fields) -> object:
    task = {"task": _task(name, old)}
    weights = {"coef": "coef_", "intercept": "intercept_"}
    if "_solver" in old:
        solver = {"solver": {"PegasosState": dict(_untag(old["_solver"])[1])}}
        return {
            "PegasosModel": task | solver | _renamed(old, **weights, dtype="_dtype", seed="_seed")
        }
    own = _renamed(old, samples="landmarks_", indices="landmark_indices_")
    own["measure"] = _measure(old["similarity_"], old.get("feature_names_in_"))
    both = task | {
        "landmarks": {"Landmarks": own | {"dtype": old["_dtype"], "pairs": old.get("pairs_")}}
    }
    if "_embedding" in old:
        features = {"FeatureMap": _renamed(old, embedding="_embedding", transfer="_transfer")}
        own = _renamed(old, transfer="transfer_", whitening="_whitening")
        return {"EmbeddingModel": both | own | {"features": features}}
    if name == "DBoostClassifier":
        own = _renamed(old, coef="coef_", thresholds="thresholds_", learnable="_learnable")
        return {"StumpModel": both | own}
    if name == "NeighborsClassifier":
        return {"NeighborModel": both | _renamed(old, labels="_labels")}
    if name == "KernelRegressor":
        own = _renamed(old, transfer="transfer_", fitted_transfer="_transfer", terms="_terms")
        return {"KernelAverage": both | own}
    parts = old["_parts"] if isinstance(old["_parts"], list) else []
    names = ("transfer", "alpha", "n_iter", "cv_results", "screening")
    report = {"Report": {name: old[f"{name}_"] for name in names}}
    own = {"heads": {"tuple": [_head(_untag(part)[1]) for part in parts]}, "report": report}
    return {"LinearModel": both | own | _renamed(old, **weights)}


def _measure(node: object, feature_names: object) -> object:
    """Add the fitted attributes that format 1 lacked, with the values that keep its predictions."""
    name, fields = _untag(node)
    ids = None
    match feature_names:
        case {"objects": [_shape, names]}:
            ids = {"tuple": names}
    added: dict[str, dict[str, object]] = {
        "Alignment": {"selenocysteine_": "X"},
        "DTW": {"channel_names_": None},
        "EMD": {"bins_": None},
        "Precomputed": {"ids_": ids, "reordered_": False},
    }
    return {name: dict(fields) | added.get(name, {})}


def _head(part: _Fields) -> object:
    features = {"FeatureMap": _renamed(part, embedding="embedding", transfer="transfer")}
    return {"Head": {"features": features, "problems": part["problems"], "centre": part["centre"]}}


def _task(name: str, old: _Fields) -> object:
    # Format 1 kept the parameter, perhaps "auto", and not the loss. Predictions don't need it.
    loss = {"loss": str(old.get("loss", "auto"))}
    if "_offset" in old:
        return {"Numbers": loss | _renamed(old, offset="_offset", output_shape="_output_shape")}
    if "_declared" in old:
        own = _renamed(old, classes="classes_", is_declared="_declared", thresholds="thresholds_")
        return {"Ranks": loss | own | {"learns_thresholds": old["thresholds"] == "learned"}}
    if name == "LandmarkRanker":
        return {"Queries": loss | _renamed(old, k="k")}
    own = {"classes": old.get("classes_"), "inverse_temperature": old.get("_sharpness")}
    return {"Classes": loss | own} if "classes_" in old else None
