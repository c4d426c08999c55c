# Any Python that can install uv. uv then finds or fetches the one in .python-version.
PYTHON ?= python3
UV := .uv/bin/uv
BIN := .venv/bin
# What Blender loads, by their Debian and Ubuntu names.
LIBRARIES := libgl1 libsm6 libxfixes3 libxi6 libxkbcommon0 libxrender1
APT := apt-get update && apt-get install -y --no-install-recommends $(LIBRARIES)
MOCAP ?= $(FOURA_TEST_DATA)/mocap

.PHONY: demo test lint install libraries weights

demo: .venv/installed
	$(BIN)/foura demo --out demo

test: install .venv/node_modules
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: libraries .venv/installed
	$(BIN)/python -m engine_bridge.blender

.venv/installed: pyproject.toml constraints.txt .python-version | $(UV)
	$(UV) venv --quiet --seed --allow-existing .venv
	$(UV) pip install --quiet --compile-bytecode --python .venv --constraints constraints.txt --editable ".[dev]"
	touch $@

$(UV):
	$(PYTHON) -m venv .uv
	.uv/bin/python -m pip install --quiet uv

# The Khronos validator, for the export tests. Without npm they skip that check.
.venv/node_modules: | .venv/installed
	if command -v npm >/dev/null; then npm install --no-save --prefix .venv gltf-validator@2.0.0-dev.3.10; fi

libraries:
	@if ! command -v dpkg >/dev/null || dpkg -s $(LIBRARIES) >/dev/null 2>&1; then :; \
	elif [ "$$(id -u)" = 0 ]; then export DEBIAN_FRONTEND=noninteractive; $(APT); \
	else echo "Some system libraries are missing. Install them with:"; echo "  sudo sh -c '$(APT)'"; exit 1; fi

# The shipped lifter and hourglass. Training resumes if it is interrupted.
weights: install runs/mediapipe-errors.npz
	$(BIN)/qgcn train --mocap "$(MOCAP)" --detector-errors runs/mediapipe-errors.npz \
		--out runs/first --steps 4500 --compile
	$(BIN)/qgcn train --mocap "$(MOCAP)" --detector-errors runs/mediapipe-errors.npz --init runs/first \
		--out runs/final --steps 1900 --learning-rate 1.5e-3 --validate-every 190 --late-as-captured 0.65 --compile
	cp runs/final/qgcn.safetensors qgcn/
	$(BIN)/foura train-flow --mocap "$(MOCAP)" --out runs/flow --scenes 1500 --steps 15000 --batch 4 \
		--size 128 --width 32 --learning-rate 3e-3 --device cpu
	cp runs/flow/hourglass.safetensors fourA/flow/

runs/mediapipe-errors.npz: | install
	$(BIN)/foura detector-errors --mocap "$(MOCAP)" --out $@
