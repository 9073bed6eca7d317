"""What a model keeps of its catalogue, so that an update needs none of the old files."""

from __future__ import annotations

import itertools
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_matrix

from ocrzoo.ratings.data.arrays import Ids
from ocrzoo.ratings.data.catalogue import Catalogue
from ocrzoo.ratings.data.features import Features
from ocrzoo.ratings.serving.factorization import ITEM, USER, Factorization
from ocrzoo.ratings.spec import ItemFeatures
from ocrzoo.store.folder import ModelFolder, Weights, as_damage

CATALOGUE = "catalogue.npz"


def item_tables(model: Factorization) -> Weights:
    """The tables that have a row for each item, by the names of `ItemFeatures.blends`."""
    tables = {"ratings": model.item_table} if model.is_rated else {}
    return tables | ({"ranking": model.ranking.items} if model.ranking else {})


def with_items(
    model: Factorization, items: list[str], tables: Weights, features: ItemFeatures | None
) -> Factorization:
    """The model with these `item_tables`. Only items without events come or go, at the end."""
    arguments = {**model.spec.arguments, "items": len(items)}
    spec = replace(model.spec, items=items, arguments=arguments, item_features=features)
    biases = model.history.item_bias[: len(items)]
    history = model.history._replace(item_bias=np.pad(biases, (0, len(items) - len(biases))))
    table = tables["ratings"] if model.is_rated else np.pad(tables["ranking"], ((0, 0), (0, 1)))
    ranking = model.ranking and replace(model.ranking, items=tables["ranking"], fitted=None)
    return Factorization(
        spec, {USER: model.user_table, ITEM: table}, history, ranking, model.threads
    )


def catalogue_arrays(catalogue: Catalogue, plain: Factorization, items: Ids) -> Weights:
    """`plain` is the model as the events alone gave it, and `items` are those of the whole one."""
    keys, matrix = catalogue.features
    sparse = {"starts": matrix.indptr, "places": matrix.indices, "values": matrix.data}
    return {"rows": catalogue.ids.rows_in(items), "keys": keys, **sparse, **item_tables(plain)}


def take_apart(model: Factorization, folder: ModelFolder) -> tuple[Factorization, Catalogue | None]:
    """The model as the events alone gave it, and any catalogue."""
    if not (used := model.spec.item_features):
        return model, None
    with as_damage(folder.file(CATALOGUE)), np.load(folder.file(CATALOGUE)) as arrays:
        ids, keys = Ids([model.items[row] for row in arrays["rows"].tolist()]), arrays["keys"]
        parts = arrays["values"], arrays["places"], arrays["starts"]
        features = Features(keys, csr_matrix(parts, (len(ids), len(keys))))
        tables = {name: arrays[name] for name in used.blends}
        plain = with_items(
            model, list(itertools.islice(model.items, used.with_events)), tables, None
        )
    return plain, Catalogue(ids, features, used.columns, used.id_column)
