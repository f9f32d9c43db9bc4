"""A first agent for flight4d: `clearway score flight4d --agent examples/my_agent.py:Climber`."""

from clearway.air import FL_INC2_T, N_FEATS, action_for
from clearway.air.observe import SEVERITY, T_CONFLICT, count_flights, mask_offset


class Climber:
    """Hops an aircraft two levels up just before its conflict."""

    def predict(self, observation, deterministic=True):
        n = count_flights(len(observation))
        aircraft = observation[: N_FEATS * n].reshape(n, N_FEATS)
        legal = observation[mask_offset(n) :]
        for i in range(n):
            action = action_for(i, FL_INC2_T)
            if aircraft[i, SEVERITY] > 0 and aircraft[i, T_CONFLICT] < -0.85 and legal[action]:
                return action, None
        return 0, None
