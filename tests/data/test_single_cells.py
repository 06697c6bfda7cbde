"""AnnData objects and their layers."""

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from fsframework import FeatureSelector, InputError, evaluate, load

MARKERS = {kind: {f"g{2 * c}", f"g{2 * c + 1}"} for c, kind in enumerate("BMT")}


@pytest.fixture
def cells():
    """Two genes mark each type in ``raw`` and in the layer. X has fewer genes than ``raw``, and is noise."""
    random, kinds = np.random.default_rng(0), np.arange(150) % 3
    counts = random.poisson(0.5 + 4 * (np.arange(20) // 2 == kinds[:, None])).astype(np.float32)
    obs = pd.DataFrame({"kind": pd.Categorical.from_codes(kinds, [*"BMT"]), "donor": random.choice([*"xyz"], 150)})
    whole = anndata.AnnData(scipy.sparse.csr_array(counts), obs.rename(index="c{}".format))
    whole.var_names = [f"g{j}" for j in range(20)]
    whole.raw, whole.layers["counts"] = whole.copy(), counts
    part = whole[:, :12].copy()
    part.X = random.standard_normal(part.shape)
    return part


@pytest.mark.parametrize("layer", ["raw", "counts"])
def test_an_object_is_x_and_its_obs_names_the_rest(cells, layer):
    selector = FeatureSelector(6).fit(cells, "kind", covariates=["donor"], layer=layer)
    assert {kind: set(genes) for kind, genes in selector.features_by_class().items()} == MARKERS
    chosen = selector.transform(cells)
    assert (list(chosen.var_names), chosen.X.min(), chosen.obs.equals(cells.obs)) == (
        [f"g{j}" for j in range(6)],
        0,
        True,
    )
    assert selector.set_output(transform="pandas").transform(cells).equals(chosen.to_df())
    assert evaluate(cells, "kind", k=6, cv=3, groups="donor", layer=layer).score[0] > 0.95


def test_unknown_layers_columns_and_genes_are_refused(cells):
    with pytest.raises(InputError, match=r"no layer 'count'.*counts"):
        FeatureSelector(2).fit(cells, "kind", layer="count")
    with pytest.raises(InputError, match="y names 'type', which is not a column of obs"):
        FeatureSelector(2).fit(cells, "type")
    with pytest.raises(InputError, match="variables of the fit"):
        FeatureSelector(2).fit(cells, "kind").transform(cells[:, ::-1])


@pytest.mark.parametrize(("layer", "width"), [(None, 12), ("counts", 12), ("raw", 20)])
def test_only_the_parts_of_a_file_that_are_used_are_read(cells, tmp_path, layer, width):
    cells.write_h5ad(path := tmp_path / "cells.h5ad")
    with h5py.File(path, "a") as file:
        for key in {"X", "layers/counts", "raw/X"} - {{None: "X", "counts": "layers/counts", "raw": "raw/X"}[layer]}:
            file[key].attrs["encoding-type"] = "unreadable"
    from_file, from_object = (load(source, "kind", layer=layer, adjust="donor") for source in (path, cells))
    assert from_file.X.shape == (150, width)
    pd.testing.assert_frame_equal(from_file.table, from_object.table)
    assert from_file.covariates["donor"].tolist() == cells.obs["donor"].tolist()
