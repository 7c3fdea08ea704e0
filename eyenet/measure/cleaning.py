"""Kret and Sjak-Shie's (2019) cleaning of a pupil trace, with its times scaled to the frame rate."""

import numpy as np

MADS = 16
MIN_MAD_SHARE = 0.002  # of the pupil's size; repeated frames would otherwise leave no spread at all
MAX_SLOPE_GAP_S = 0.2
PADDED_GAPS_S, PADDING_S = (0.075, 2.0), 0.05
ISLAND_S, ISLAND_APART_S = 0.05, 0.04
TREND_PASSES, TREND_HZ = 4, 16.0
SMOOTH_HZ = 4.0
MAX_GAP_S = 0.25  # longer gaps stay empty
MIN_SAMPLES = 8


def clean(times_s: np.ndarray, size: np.ndarray) -> np.ndarray:
    steps = np.diff(np.nan_to_num(times_s))
    if np.isfinite(size).sum() < MIN_SAMPLES or not (steps > 0).any():
        return np.full(len(size), np.nan)
    step_s = float(np.median(steps[steps > 0]))
    # A clock that never stands still or leaps, whatever the timestamps do.
    clock = np.concatenate([[0], np.cumsum(steps.clip(step_s / 100, max(3, 3 * step_s)))])
    kept = np.flatnonzero(np.isfinite(size))
    floor = MIN_MAD_SHARE * float(np.median(size[kept]))

    gaps = np.diff(clock[kept])
    slopes = np.where(gaps <= max(MAX_SLOPE_GAP_S, 1.5 * step_s), np.abs(np.diff(size[kept])) / gaps, 0)
    speed = np.maximum(np.append(slopes, 0), np.insert(slopes, 0, 0))
    kept = _without_islands(kept[speed <= _limit(speed, floor / step_s)], clock, step_s)
    kept = _without_islands(_away_from_gaps(kept, clock, step_s), clock, step_s)
    candidates = kept
    for _ in range(TREND_PASSES if len(kept) >= MIN_SAMPLES else 0):
        residual = np.abs(size - _low_pass(clock, size, kept, step_s, TREND_HZ, 1))[candidates]
        before, kept = len(kept), candidates[residual <= _limit(residual, floor)]
        if len(kept) == before:
            break
    kept = _without_islands(kept, clock, step_s)
    if len(kept) < MIN_SAMPLES:
        return np.full(len(size), np.nan)
    bounds = np.concatenate([[-np.inf], clock[kept], [np.inf]])
    gap = bounds[np.searchsorted(bounds, clock)] - bounds[np.searchsorted(bounds, clock, "right") - 1]
    return np.where(gap <= max(MAX_GAP_S, 1.5 * step_s), _low_pass(clock, size, kept, step_s, SMOOTH_HZ, 4), np.nan)


def _limit(values: np.ndarray, floor: float) -> float:
    middle = np.median(values)
    return float(middle + MADS * max(np.median(np.abs(values - middle)), floor))


def _runs(kept: np.ndarray, clock: np.ndarray, breaks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each sample, when its run starts and ends."""
    run = np.concatenate([[0], np.cumsum(breaks)])
    return clock[kept[np.insert(breaks, 0, True)]][run], clock[kept[np.append(breaks, True)]][run]


def _without_islands(kept: np.ndarray, clock: np.ndarray, step_s: float) -> np.ndarray:
    if not len(kept):
        return kept
    start, end = _runs(kept, clock, np.diff(clock[kept]) > max(ISLAND_APART_S, 1.5 * step_s))
    return kept[end - start >= ISLAND_S]


def _away_from_gaps(kept: np.ndarray, clock: np.ndarray, step_s: float) -> np.ndarray:
    if not len(kept):
        return kept
    times, gaps = clock[kept], np.diff(clock[kept])
    start, end = _runs(kept, clock, (gaps > max(PADDED_GAPS_S[0], 2.5 * step_s)) & (gaps < PADDED_GAPS_S[1]))
    return kept[
        ((times - start >= PADDING_S) | (start == times[0])) & ((end - times >= PADDING_S) | (end == times[-1]))
    ]


def _low_pass(
    clock: np.ndarray, size: np.ndarray, kept: np.ndarray, step_s: float, hertz: float, order: int
) -> np.ndarray:
    """A Butterworth filter run both ways, applied as its squared gain. Importing scipy.signal costs more."""
    margin = int(2 / step_s) + 2
    grid = np.arange(-margin, clock[-1] / step_s + margin) * step_s
    even = np.interp(grid, clock[kept], size[kept])
    length = 1 << (len(even) - 1).bit_length()
    spectrum = np.fft.rfft(np.pad(even, (0, length - len(even)), "linear_ramp", end_values=even[0]))
    spectrum /= 1 + (np.fft.rfftfreq(length, step_s) / min(hertz, 0.3 / step_s)) ** (2 * order)
    return np.interp(clock, grid, np.fft.irfft(spectrum, length)[: len(grid)])
