# Any Python, for installing uv, which then finds or downloads those below.
PYTHON ?= python3
# The newest for which every dependency has a wheel.
NEWEST_PYTHON ?= $(shell cat .python-version)
COLAB_PYTHON ?= 3.13
# Google publishes this list in the repository googlecolab/backend-info.
COLAB_PINS ?= pip-freeze.gpu.txt

# The extra that suits this machine: cuda, cuda12 for an older card or driver, or none.
CUDA := $(shell nvidia-smi --query-gpu=compute_cap,driver_version --format=csv,noheader 2>/dev/null | \
	awk -F, '/^[0-9]/ { any = 1; if ($$1 + 0 < 7.5 || $$2 + 0 < 580) old = 12 } END { if (any) print "cuda" old }')
# PyTorch's CUDA 13 libraries would overwrite JAX's CUDA 12 ones, so there it gets its own environment.
DEV := $(if $(filter cuda12,$(CUDA)),.venv-dev,.venv)
COMMA := ,
DEV_EXTRAS := dev$(if $(filter cuda,$(CUDA)),$(COMMA)cuda)
# Without bytecode, a command takes seconds longer to start.
INSTALL = $(UV) pip install --quiet --compile-bytecode --python $(@D) --constraint constraints.txt --editable
PINS := setup.cfg constraints.txt
export UV := .venv-uv/bin/uv

.PHONY: demo install test lint benchmark constraints wheel-check oldest-check colab-check gpu-check rtsp-server

demo: install
	.venv/bin/rgbt train --config=demo

install: .venv/installed

test: $(DEV)/installed-dev
	PATH="$(CURDIR)/.venv-mediamtx/bin:$$PATH" $(DEV)/bin/pytest --numprocesses=2 --dist=worksteal

rtsp-server: .venv-mediamtx/bin/mediamtx

.venv-mediamtx/bin/mediamtx:
	micromamba create --quiet --yes --prefix $(CURDIR)/.venv-mediamtx --channel conda-forge mediamtx=1.17.1

lint: $(DEV)/installed-dev
	$(DEV)/bin/ruff check .
	$(DEV)/bin/ruff format --check .
	$(DEV)/bin/mypy
	$(DEV)/bin/lint-imports --no-logo

benchmark: $(DEV)/installed-dev
	$(DEV)/bin/python -m benchmarks.run $(ARGS)

# $(1) is a Python version, and $(2) says which releases of the dependencies to take.
define check_wheel
	checks/environment $(1) .venv-$@
	$(UV) build --quiet --clear --python .venv-$@ --out-dir dist
	$(UV) pip install --quiet --compile-bytecode --python .venv-$@ --resolution $(2) --requirements setup.cfg --extra onnx dist/*.whl
	.venv-$@/bin/python -m checks.commands
endef

wheel-check: $(UV)
	$(call check_wheel,$(NEWEST_PYTHON),highest)

oldest-check: $(UV)
	$(call check_wheel,$(COLAB_PYTHON),lowest-direct)

colab-check: $(UV)
	$(PYTHON) -m checks.colab --python=$(COLAB_PYTHON) --pins=$(COLAB_PINS) $(ARGS)

gpu-check: install
	.venv/bin/python -m checks.gpu $(ARGS)

constraints: $(UV)
	$(UV) pip compile setup.cfg --universal --python-version $(COLAB_PYTHON) --extra dev --extra cuda --extra cuda12 \
		--no-header --no-annotate --quiet --output-file constraints.txt

$(UV):
	$(PYTHON) -m venv .venv-uv
	.venv-uv/bin/pip install --quiet 'uv>=0.14'

.venv/bin/pip .venv-dev/bin/pip .venv-tfds/bin/pip: | $(UV)
	$(UV) venv --quiet --seed --python $(NEWEST_PYTHON) $(@:/bin/pip=)

# TensorFlow is kept apart, so that the core is never tested with it installed.
.venv-tfds/installed: setup.cfg | .venv-tfds/bin/pip $(UV)
	$(UV) pip install --quiet --python $(@D) --editable '.[tfds]'
	touch $@

.venv/installed: $(PINS) | .venv/bin/pip $(UV)
	$(INSTALL) '.$(if $(CUDA),[$(CUDA)])'
	touch $@

$(DEV)/installed-dev: $(PINS) | $(DEV)/bin/pip $(UV)
	$(INSTALL) '.[$(DEV_EXTRAS)]'
	touch $@ $(@D)/installed
