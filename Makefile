BIN := .venv/bin

# With a sourced ROS, use its rclpy and let the venv see the system packages it needs.
ifdef ROS_DISTRO
PYTHON ?= python3
VENV_FLAGS := --system-site-packages
DEMO_EXTRAS := [occlusions]
DEV_EXTRAS := [evaluate,train,ray,dev]
else
# ONNX Runtime and rclpy have no wheels for a newer Python than that of .python-version.
PYTHON ?= $(or $(shell command -v python$(file < .python-version)),python3)
DEMO_EXTRAS := [ros,occlusions]
DEV_EXTRAS := [ros,evaluate,train,ray,dev]
endif

.PHONY: demo test lint benchmark gpu-check

demo: .venv/demo-installed
	$(BIN)/weather-i2i demo $(if $(IN),"$(IN)")

test: .venv/dev-installed
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadgroup

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

benchmark: .venv/dev-installed
	$(BIN)/python benchmarks/translator.py
	$(BIN)/python benchmarks/node.py
	$(BIN)/python benchmarks/cameras.py
	$(BIN)/python benchmarks/disturbances.py
	$(BIN)/python benchmarks/encodings_and_sizes.py
	$(BIN)/python benchmarks/commands.py
	$(BIN)/python benchmarks/bags.py
	$(BIN)/python benchmarks/occlusions.py

# What has only ever run without a GPU. It fails, and does not skip, if a back end cannot start.
# The dev extra's PyTorch is built for CUDA 13, so this needs driver 580.
gpu-check: .venv/dev-installed
	$(BIN)/python -m pip install --quiet --editable '.[tensorrt]'
	$(BIN)/python -c "from weather_i2i_ros import Translator as T; T(backend='tensorrt'); T(backend='torch')"
	$(BIN)/python -m pytest test/inference/test_gpu.py test/training
	$(BIN)/python benchmarks/translator.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV_FLAGS) .venv
	touch .venv/COLCON_IGNORE

.venv/demo-installed: setup.py | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.$(DEMO_EXTRAS)'
	touch $@

.venv/dev-installed: setup.py | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.$(DEV_EXTRAS)'
	touch $@ .venv/demo-installed
