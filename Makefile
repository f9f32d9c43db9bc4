PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: demo demo-air demo-junction test test-quick install lint docs bench fidelity fidelity-scenes fidelity-synchro fidelity-bluesky sector-agents corridors controllers papers-table sweep wheel-test llm-trial

demo: .venv/.base ## Play the built-in controllers on held-out traffic, and leave a clip in out/
	@$(MAKE) --no-print-directory --jobs=2 demo-air demo-junction

# A first run spends most of its time compiling, so the two halves run side by side.
demo-air: .venv/.base
	$(BIN)/clearway score flight4d && echo
	$(BIN)/clearway render flight4d --agent noop --agent rule-based --side-by-side

demo-junction: .venv/.base
	$(BIN)/clearway score emergency_priority && echo

test: .venv/.all ## Run every test, on all cores
	$(BIN)/python -m pytest -n auto

test-quick: .venv/.all ## Leave out training, browsers, Ray and long runs of SUMO
	$(BIN)/python -m pytest -n auto -m "not slow"

install: .venv/.all ## Set up .venv with every extra

lint: .venv/.all ## Check style, types and the layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.all ## Build the manual as a site in site/, and fail on a broken link
	$(BIN)/mkdocs build

bench: .venv/.base ## Measure speed beside CartPole
	$(BIN)/clearway bench

# Real SUMO networks, such as RESCO's, each in a folder of its own. Their licences keep them out of this project.
RESCO ?= ../shared/data/sumo
NETWORKS ?= $(or $(wildcard $(RESCO)/*/*.sumocfg),examples/corridor/elm.toml)

fidelity: .venv/.all ## Set the street engine beside SUMO, for delay and for speed
	$(BIN)/clearway fidelity $(NETWORKS)

fidelity-scenes: .venv/.all ## The same for delay, on three generated scenes of each kind
	$(BIN)/clearway fidelity --scenes 42

# Real Synchro models, which are not ours to pass on either.
UTDF ?= ../shared/data/utdf
CORRIDORS ?= 127,113,106,94,93,82,76,64 85,86,87,88,89 116,115,114 120,121,122,123,124,125 152,153,154,155,250,156
TEMPE = $(BIN)/clearway fidelity --utdf $(UTDF)/tempe.csv --agent existing --no-timing

fidelity-synchro: .venv/.all ## The same on a quarter of an hour of every signal in Tempe, and an hour of five corridors
	$(TEMPE) --each-signal --max-steps 180 --seeds 2
	for nodes in $(CORRIDORS); do $(TEMPE) --nodes $$nodes || exit; done

fidelity-bluesky: .venv/.all ## Set sector beside BlueSky, for tracks, losses and speed
	$(BIN)/python scripts/bluesky_agreement.py

# Real tracks, which are not ours to pass on either.
AIR ?= ../shared/data/air

sector-agents: .venv/.all ## Score the agents of sector in BlueSky, on generated traffic and a real morning
	$(BIN)/python scripts/sector_agents.py $(AIR)/switzerland-morning.csv.gz $(AIR)/switzerland.geojson

RETIMED ?= 43,44,45,46,47,516,49 178,180,181,183,184,186 18,224,17,10,7,225,3 228,229,231,232 66,51,20,42,19,12 \
	127,113,106,94,93,82,76,64 120,121,122,123,124,125 85,86,87,88,89 116,115,114 86,104,109,105,120

corridors: .venv/.all ## Retime corridors of Tempe, and measure each exported plan in SUMO
	$(BIN)/python scripts/corridors.py $(UTDF)/tempe.csv $(RETIMED)

STREETS ?= 127,113,106,94,93,82,76,64 85,86,87,88,89 120,121,122,123,124,125 152,153,154,155,250,156 43,44,45,46,47,516,49

controllers: .venv/.all ## Set lookahead and the shipped ppo beside the best rule, and beside Tempe's own timing
	$(BIN)/python scripts/controllers.py lookahead $(wildcard $(RESCO)/*/*.sumocfg)
	$(BIN)/python scripts/controllers.py ppo --engine sumo $(wildcard $(RESCO)/*/*.sumocfg)
	$(BIN)/python scripts/controllers.py ppo --engine sumo --against existing --utdf $(UTDF)/tempe.csv $(STREETS)

CITYFLOW ?= ../shared/data/cityflow
CITIES ?= --data hangzhou-1 $(CITYFLOW)/hangzhou.roadnet.json $(CITYFLOW)/hangzhou.flow.json

papers-table: .venv/.all ## Train the papers' methods and ours, and set them beside the published figures
	$(BIN)/python scripts/papers_table.py $(CITIES)

sweep: .venv/.all ## Study every signal of those models, and count where analysis and simulation disagree
	$(BIN)/python scripts/sweep.py --one-by-one $(UTDF)/tempe.csv \
		--whole $(UTDF)/bullhead.csv $(UTDF)/chattanooga.csv $(UTDF)/arterial.csv

wheel-test: .venv/.all ## Build the package, and use it from outside the checkout
	.ci/wheel

llm-trial: .venv/.all ## Download a small language model, teach it a junction, and score it before and after
	$(PIP) 'transformers[serving]' trl
	mkdir -p out/llm
	$(BIN)/python examples/llm_score.py HuggingFaceTB/SmolLM2-135M-Instruct
	$(BIN)/clearway dataset emergency_priority --agent rule-based --brief --seeds 200 --out out/llm/examples.jsonl
	$(BIN)/python examples/llm_finetune.py out/llm/examples.jsonl
	$(BIN)/python examples/llm_score.py out/llm/model
	$(BIN)/python examples/grpo.py out/llm/model

.venv/pyvenv.cfg:
	$(PYTHON) -c 'import sys; sys.exit("Clearway needs Python 3.11 or newer: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	@echo "Installing Clearway into .venv ..."
	$(PIP) -e .
	@touch $@

.venv/.all: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	@echo "Installing Clearway and every extra into .venv ..."
	$(PIP) -e '.[all]'
	@touch $@ .venv/.base
