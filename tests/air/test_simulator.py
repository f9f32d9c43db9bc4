import pytest

from clearway import InputError
from clearway.air import CollisionCourseSimulator, Flight, Flight4DEnv


def test_a_flight_advances_until_it_is_handed_off():
    flight = Flight(0, x=9000, y=0, level=326, speed=200, heading=90)
    track = []
    for _ in range(4):
        flight.advance()
        track.append((flight.x, flight.inside))
    assert track == [(9400, True), (9800, True), (10_200, False), (10_200, False)]


def test_congestion_names_the_pair_and_where_it_meets():
    flights = [
        Flight(7, -2000, 500, 326, 200, 90),
        Flight(8, 0, -1500, 338, 200, 0),  # one level up, at (0, 500) at the same time
        Flight(9, 2000, 500, 362, 200, 270),  # there too, but two levels above that
        Flight(3, 5000, 5000, 326, 200, 0),
    ]
    ids, points = CollisionCourseSimulator().find_congestion(flights)
    assert ids == [7, 8]
    assert points == {(7, 8): pytest.approx((0, 500))}


def test_the_simulator_flies_the_tasks_own_scenario():
    simulator, env = CollisionCourseSimulator(n=6, m=3, seed=4), Flight4DEnv(n_flights=9, n_range=(6, 6))
    env.reset(seed=4)
    simulator.advance(2)
    env.step(0), env.step(0)
    assert [flight.x for flight in simulator.flights] == pytest.approx(env.batch.state.x[0])
    assert simulator.find_congestion().ids == env.batch.state.severity[0].nonzero()[0].tolist()
    simulator.advance(100)
    assert simulator.find_congestion(simulator.flights) == ([], {})


@pytest.mark.parametrize("change", [{"x": 10_000}, {"level": 300}, {"speed": 0}, {"heading": float("nan")}])
def test_a_bad_flight_is_named(change):
    with pytest.raises(InputError, match=next(iter(change))):
        Flight(**{"id": 0, "x": 0, "y": 0, "level": 326, "speed": 200, "heading": 0} | change)
