"""Have an agent run the signals in a TraCI loop of your own.

python examples/own_traci.py town.sumocfg [AGENT]
"""

import sys

import sumolib
import traci

import clearway
from clearway.street import TraciSignals

scenario = sys.argv[1]
agent = clearway.load_agent("street", sys.argv[2] if len(sys.argv) > 2 else "ppo", sumo=scenario)

traci.start([sumolib.checkBinary("sumo"), "-c", scenario, "--no-step-log"])
signals, arrived = TraciSignals(traci, agent), 0
while traci.simulation.getMinExpectedNumber():
    signals.update()  # reads the detectors, asks the agent, and sets the lights through the safety layer
    traci.simulationStep()
    arrived += traci.simulation.getArrivedNumber()
print(f"{arrived} vehicles arrived by {traci.simulation.getTime():.0f} s")
traci.close()
