"""Fleets of several models and pools."""

import pytest
from samples import SERVICE, TWO_MODELS, log_of_two_models

import epsim


def test_a_frames_models_go_to_their_pools() -> None:
    more = {"pools.NA.units": 2}
    result = epsim.run(TWO_MODELS, set=more, trace=log_of_two_models(), requests=True)
    assert result.pools["requests.completed"].to_dict() == {"007": 1, "NA": 199}
    assert result.models["gpus.peak"].to_dict() == {"llama-3.3-70b": 4, "gpt-oss-120b": 2}
    assert result.pools["cost"].sum() == pytest.approx(result["money"]["cost"])
    assert result.requests is not None
    assert result.requests["pool"].value_counts().to_dict() == {"007": 1, "NA": 199}

    by_pool, by_model = result.pool_timeseries, result.model_timeseries
    assert by_pool is not None and by_model is not None
    assert len(by_pool) == 2 * len(result.timeseries)
    assert by_pool.query("minute == 0").set_index("pool")["units_serving"]["NA"] == 2
    completed = by_model.groupby("model")["completed"].sum()
    assert completed.to_dict() == {"llama-3.3-70b": 1, "gpt-oss-120b": 199}


def test_a_short_form_is_a_pool_too() -> None:
    result = epsim.run(SERVICE)
    assert result.pools.loc["colocated", "model"] == result.models.index[0] == "gpt-oss-120b"
    assert result.models["money.revenue"].dtype == "float64"
    assert result.pool_timeseries is None and result.model_timeseries is None


def test_a_step_and_a_sweep_take_a_pool() -> None:
    step = epsim.step(TWO_MODELS, "decode", 4, 900, pool="007")
    points = epsim.sweep(TWO_MODELS, {"batch": [4]}, phase="decode", context=900, pool="007")
    assert points["step_ms"][0] == step["step_ms"]
    assert step["step_ms"] != epsim.step(TWO_MODELS, "decode", 4, 900, pool="NA")["step_ms"]
