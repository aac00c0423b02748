import math

import numpy as np
import pandas as pd
import pytest

from iommulab_analysis import stats

TRIALS = 400
NOISE = {
    "normal": lambda random, size: random.normal(size=size),
    "skewed": lambda random, size: random.exponential(size=size) - 1,
    "outliers": lambda random, size: random.standard_t(3, size=size),
}


def boots_of(random, noise, boots, runs_each, luck, spread):
    logs = luck * np.repeat(random.normal(size=boots), runs_each) + spread * noise(random, boots * runs_each)
    runs = pd.DataFrame({"rate": np.exp(logs), "fresh_start": np.repeat(range(boots), runs_each)})
    return np.array(stats.by_boot(runs, "rate"))


@pytest.mark.parametrize("noise", NOISE)
@pytest.mark.parametrize(
    ("boots", "runs_each", "luck"), [(3, 1, 0), (5, 1, 0), (3, 1, 0.3), (5, 1, 0.3), (2, 3, 0.3), (3, 4, 0.3)]
)
def test_an_interval_covers_the_true_ratio(noise, boots, runs_each, luck):
    random = np.random.default_rng(17)
    # One call for all trials, since pandas is slow to start one. The sides differ fivefold in their noise.
    top, bottom = (
        boots_of(random, NOISE[noise], TRIALS * boots, runs_each, luck, spread).reshape(TRIALS, boots)
        for spread in (0.02, 0.1)
    )
    found = [stats.ratio(0.8 * one, other) for one, other in zip(top, bottom, strict=True)]
    coverage = np.mean([ratio.low <= 0.8 <= ratio.high for ratio in found])
    print(f"coverage: {coverage:.1%}")
    assert coverage >= 0.93


def test_an_interval_is_narrow_enough_to_show_a_tenth_on_quiet_hardware():
    random = np.random.default_rng(17)
    found = [stats.ratio(random.normal(90, 1, 3), random.normal(100, 1, 3)) for _ in range(100)]
    assert sum(ratio.high < 1 for ratio in found) >= 95


def test_compare_has_the_interval_of_figures_and_claims():
    pair = [80, 83, 78], [100, 101, 97, 104]
    assert stats.corrected_ratios([pair])[0] == pytest.approx(stats.ratio(*pair))


def test_a_zero_gives_a_ratio_but_no_interval():
    value, low, _ = stats.ratio([0, 1, 2], [4, 4, 4])
    assert (value, math.isnan(low)) == (0.25, True)
