# `make demo` and `make test` set up what they need. PYTHON=... chooses the Python.
# TORCH=1 adds PyTorch, which is the default where there is an NVIDIA card; TORCH=0 leaves it out.
VENV ?= .venv
BIN := $(VENV)/bin
# These tests use every core, so they run after the others.
ALL_THREADS := tests/training/test_defaults.py

.PHONY: venv demo test lint

venv:
	@[ -x $(BIN)/python ] || { python=$$(sh scripts/find_python.sh $(PYTHON)) && $$python -m venv $(VENV); }
	@$(BIN)/python scripts/install.py --mxnet="$(MXNET)" --torch="$(TORCH)"

demo: venv
	$(BIN)/python train.py --config configs/demo.yaml --out runs/demo --overwrite
	@rm -rf runs/demo/captchas
	$(BIN)/ocrzoo generate --out runs/demo/captchas --count 8
	$(BIN)/ocrzoo predict runs/demo runs/demo/captchas
	@echo "Now look at runs/demo/samples.png and runs/demo/curves.png"

test: venv
	@$(BIN)/python scripts/install.py --torch=1
	@! command -v npm >/dev/null || [ -d $(VENV)/node/node_modules/sharp ] || \
		npm install --prefix $(VENV)/node --ignore-scripts --no-audit --no-fund onnxruntime-node sharp
	$(BIN)/python -m pytest -n 2 --dist loadfile --no-loadscope-reorder --ignore $(ALL_THREADS)
	$(BIN)/python -m pytest $(ALL_THREADS)

lint: venv
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# What the benchmarks compare with. They need a newer NumPy than MXNet allows.
.venv-peers: benchmarks/peers.txt | venv
	$(BIN)/python -m venv $@
	$@/bin/python -m pip install -q -r $<
	touch $@
