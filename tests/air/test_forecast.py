import gymnasium as gym
import numpy as np

from clearway.air import N_CLEARANCES, forecast
from clearway.air.forecast import IN_PLAY, LOSS_UNIT, MID_AIR_UNIT, PER_TRIAL, forecast_features

EPISODES = 600


def legal_at_random(batch, rng):
    masks = batch.action_masks()
    return (rng.random(masks.shape) * masks).argmax(axis=1)


def test_a_forecast_is_what_happens_when_the_clearance_is_flown():
    """From states with hops and pulses under way, give one clearance and then leave everyone alone."""
    rng = np.random.default_rng(0)
    envs = gym.make_vec("Flight4DEnv-v0", EPISODES, n_flights=4, n_range=(3, 3))
    envs.reset(seed=0)
    batch = envs.batch
    for _ in range(5):
        frame = batch.step(legal_at_random(batch, rng))
    features, actions = forecast_features(frame.observation, 50, 5), legal_at_random(batch, rng)
    aircraft, clearance = np.divmod(actions - 1, N_CLEARANCES)
    rows = np.arange(EPISODES)
    chosen = features[rows, aircraft]
    counted = batch.running & (actions > 0) & (chosen[:, IN_PLAY] == 1)

    def foreseen(present, change, unit):  # each pair is in the present counts of both its aircraft
        return unit * (features[..., present].sum(axis=1) / 2 + chosen[rows, clearance * PER_TRIAL + change])

    mid_airs = foreseen(forecast.MID_AIRS, forecast.MORE_MID_AIRS, MID_AIR_UNIT)
    losses = foreseen(forecast.LOSSES, forecast.MORE_LOSSES, LOSS_UNIT)
    before = batch.state.congestion_total.copy()
    batch.step(actions)
    while batch.running.any():
        batch.step(np.zeros(EPISODES, int))

    collided = batch.state.collided
    assert set(clearance[counted]) == set(range(N_CLEARANCES))
    assert min((counted & collided).sum(), (counted & ~collided).sum()) > 30
    assert np.array_equal(mid_airs[counted] > 0, collided[counted])
    survived = counted & ~collided
    assert np.array_equal(losses[survived], (batch.state.congestion_total - before)[survived])
