"""The ONNX ResNeXt, the choice of its cut, and the cache of its features."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from sinterwatch.bundle.runtime import open_session
from sinterwatch.errors import InputError
from sinterwatch.sinter.manifest import Cut
from sinterwatch.sinter.preprocess import InputSpec
from sinterwatch.training.sinter.cache import FeatureCache
from sinterwatch.training.sinter.cuts import choose_cut, gmacs
from sinterwatch.training.sinter.quantise import GROUP_WIDTH, quantise
from sinterwatch.training.sinter.recipe import load_recipe
from sinterwatch.training.sinter.resnext import build_network, feature_blocks
from sinterwatch.training.sinter.weights import load_weights

SIZE = (48, 32)
CHEAP = Cut(stages=[1], size=SIZE, pooling=["bands"])


def by_the_book(weights, picture):
    """Each stage's map (channels, height, width), with nothing folded or merged."""

    def windows(flow, side, stride):
        padded = np.pad(flow, [(0, 0), *[(side // 2, side // 2)] * 2])
        return sliding_window_view(padded, (side, side), (1, 2))[:, ::stride, ::stride]

    def layer(flow, conv, norm, stride=1):
        kernel = weights[f"{conv}.weight"]
        groups = len(flow) // kernel.shape[1]
        parts = np.split(windows(flow, kernel.shape[-1], stride), groups)
        pairs = zip(np.split(kernel, groups), parts, strict=True)
        flow = np.concatenate([np.tensordot(k, part, ([1, 2, 3], [0, 3, 4])) for k, part in pairs])
        mean, variance, gain, bias = (
            weights[f"{norm}.{name}"][:, None, None]
            for name in ("running_mean", "running_var", "weight", "bias")
        )
        return (flow - mean) / np.sqrt(variance + 1e-5) * gain + bias

    flow = ((picture.T - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).T.astype(np.float32)
    flow = windows(layer(flow, "conv1", "bn1", 2).clip(0), 3, 2).max(axis=(3, 4))
    for stage, blocks in enumerate((3, 4, 6, 3), start=1):
        for block in range(blocks):
            name, stride = f"layer{stage}.{block}", 2 if stage > 1 and not block else 1
            inner = layer(flow, f"{name}.conv1", f"{name}.bn1").clip(0)
            inner = layer(inner, f"{name}.conv2", f"{name}.bn2", stride).clip(0)
            if not block:
                flow = layer(flow, f"{name}.downsample.0", f"{name}.downsample.1", stride)
            flow = (flow + layer(inner, f"{name}.conv3", f"{name}.bn3")).clip(0)
        yield flow


def picture_of(channels, seed=0):
    return np.random.default_rng(seed).random((1, channels, *SIZE[::-1]), np.float32)


def network(weights, unit, cut, group_width=1):
    return build_network(weights, InputSpec(unit=unit, size=SIZE, span=(0, 1)), cut, group_width)


def features(model, picture):
    return open_session(model.SerializeToString()).run(["features"], {"picture": picture})[0][0]


def test_the_graph_computes_the_published_network(weights):
    picture = picture_of(3)
    cut = Cut(stages=[2, 4], size=SIZE, pooling=["bands", "peaks", "global"])
    blocks = np.split(
        features(network(weights, "colour", cut), picture), np.cumsum(feature_blocks(cut))
    )
    bands, peaks, _, _, _, last, rest = (block.reshape(-1, 4) for block in blocks)
    assert not len(rest)
    _, second, _, fourth = by_the_book(weights, picture[0])
    assert bands == pytest.approx(second.mean(axis=2), abs=1e-3)
    assert peaks == pytest.approx(second.max(axis=2), abs=1e-3)
    assert last.mean(axis=1) == pytest.approx(fourth.mean(axis=(1, 2)), abs=1e-3)


def test_merged_groups_give_the_same_and_int8_nearly_so(weights):
    picture = picture_of(1)
    plain = features(network(weights, "celsius", CHEAP), picture)
    merged = network(weights, "celsius", CHEAP, GROUP_WIDTH)
    assert features(merged, picture) == pytest.approx(plain, abs=1e-4)
    rounded = features(
        quantise(merged, [{"picture": picture_of(1, seed)} for seed in (1, 2)]), picture
    )
    assert 0 < np.linalg.norm(rounded - plain) < 0.15 * np.linalg.norm(plain)


def test_wrong_or_missing_weights_are_refused(tmp_path):
    with pytest.raises(InputError, match="cannot read the weights"):
        load_weights(tmp_path / "model.safetensors")
    (tmp_path / "model.safetensors").write_bytes(b"half a download")
    with pytest.raises(InputError, match=r"wrong checksum.*resnext50_32x4d"):
        load_weights(tmp_path / "model.safetensors")


@pytest.mark.parametrize(
    ("changes", "stages", "size"),
    [
        ({}, [2, 3], (128, 56)),
        ({"stages": [1, 2, 3], "pixels": [4000, 16000]}, [1, 2, 3], (80, 48)),
        ({"pixels": [4000, 8000], "max_gmacs": 0.7}, [2, 3], (128, 64)),
        ({"pixels": [16000]}, [2], (184, 88)),
        ({"stages": [3, 4], "max_gmacs": 0.1}, [3], (88, 48)),
    ],
)
def test_the_deepest_cut_within_the_budget_is_chosen(changes, stages, size):
    cut = choose_cut(load_recipe().model_copy(update=changes), 5, "celsius")
    assert (cut.stages, cut.size) == (stages, size)


@pytest.mark.parametrize("aspect", [0.2, 1, 4 / 3, 5, 20])
def test_default_cuts_cost_under_a_sixth_of_the_papers(aspect):
    paper, ours = (choose_cut(load_recipe(p), aspect, "celsius") for p in ("paper", "default"))
    assert (paper.stages, paper.size, paper.pooling) == ([4], (224, 224), ["global"])
    aimed = choose_cut(load_recipe(), aspect, "celsius", aimed=True)
    assert aimed.stages == ours.stages and gmacs(aimed) < gmacs(ours)
    assert ours.stages[-1] == 3 and gmacs(ours) < gmacs(paper) / 6


@pytest.mark.parametrize(
    ("text", "cause"),
    [("stage = 2", "stage: no such key; use stages"), ("trees = 0", "trees"), ("a b", "not TOML")],
)
def test_a_mistake_in_a_recipe_is_named(tmp_path, text, cause):
    (tmp_path / "recipe.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_recipe("default", tmp_path / "recipe.toml")


def test_the_cache_drops_what_was_used_longest_ago(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    cache, vector = FeatureCache(max_bytes=80), bytes(40)
    cache.put({"a": vector})
    cache.put({"b": vector})
    cache.get(["a"])
    cache.put({"c": vector})
    assert set(cache.get(["a", "b", "c"])) == {"a", "c"}


def test_a_damaged_cache_only_costs_time(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    cache = FeatureCache()
    cache.path.parent.mkdir()
    cache.path.write_text("not a database" * 99)
    cache.put({"a": b"1"})
    assert cache.get(["a"]) == {}
    assert capsys.readouterr().err.count("safe to delete") == 1
