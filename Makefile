# Each target does its own set-up: a virtual environment in .venv, and a Java runtime if none is new enough.
BIN := .venv/bin
# kenlm, which the tests compare against, does not build on Python 3.13.
PYTHON_VERSIONS := >=3.11,<3.13
UV := .venv/uv/bin/uv
INSTALL = $(UV) pip install --quiet --compile-bytecode --python $(BIN)/python --constraint requirements.lock
EXTRAS := ja kenlm syntax dev
# Left out of the lock file and to pip, whose settings choose between its builds for CPUs and for GPUs.
TORCH := torch==2.13.0

.PHONY: demo test test-cluster install schemas lock java

demo: install
	$(BIN)/python examples/demo.py build/demo

test: .venv/has-extras .venv/parser java
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

test-cluster: .venv/has-extras .venv/parser .venv/spark-3.5 .venv/seaweedfs java
	$(BIN)/pytest -m cluster tests/cluster
	PYTHONPATH=$(CURDIR)/.venv/spark-3.5 $(BIN)/pytest -m '' tests/pipeline tests/cluster/test_standalone.py -k 'not killed'

install: .venv/has-package java

schemas: .venv/has-package
	$(BIN)/python schemas/generate.py

lock: $(UV)
	$(UV) pip compile --quiet --universal --python-version 3.11 $(addprefix --extra=,$(EXTRAS)) --no-header --no-annotate \
		pyproject.toml --output-file requirements.lock

$(UV):
	python3 -m venv .venv/uv
	.venv/uv/bin/pip install --quiet --disable-pip-version-check uv==0.14.0

$(BIN)/python: | $(UV)
	$(UV) venv --quiet --allow-existing --seed --python '$(PYTHON_VERSIONS)' .venv

.venv/has-package: pyproject.toml requirements.lock | $(BIN)/python $(UV)
	$(INSTALL) --editable .
	$(BIN)/python -m compileall -q topicmt
	touch $@

.venv/has-extras: .venv/has-package
	$(INSTALL) --editable . $(addprefix --extra=,$(EXTRAS)) --requirement pyproject.toml
	$(BIN)/pip install --quiet --disable-pip-version-check $(TORCH)
	touch $@

HAS_JAVA = $(BIN)/python -c 'from topicmt.pipeline.spark import find_java; find_java()' 2>/dev/null
CONDA = $(shell command -v micromamba || command -v mamba || command -v conda)
SUDO = $(if $(filter 0,$(shell id -u)),,sudo)
GET_JAVA = $(if $(CONDA),\
	$(CONDA) create --quiet --yes --prefix $(CURDIR)/.venv/jre --override-channels --channel conda-forge openjdk=21,\
	$(SUDO) apt-get update -qq && $(SUDO) apt-get install -qq --yes default-jre-headless)
java: .venv/has-package
	@$(HAS_JAVA) || { echo "Installing Java"; $(GET_JAVA); }

.venv/parser: | .venv/has-extras
ifeq ($(CONDA),)
	$(BIN)/python -m spacy download en_core_web_sm && mkdir $@
else
	$(CONDA) create --quiet --yes --no-deps --prefix $(CURDIR)/$@ --override-channels --channel conda-forge \
		spacy-model-en_core_web_sm=3.8.0
	echo $(CURDIR)/$@ >$$(echo .venv/lib/python*/site-packages)/parser.pth
endif

.venv/spark-3.5: | .venv/has-package
	$(UV) pip install --quiet --python $(BIN)/python --target $@.new 'pyspark==3.5.*' && mv $@.new $@

.venv/seaweedfs:
	$(if $(CONDA),,$(error The S3 server comes from conda-forge. Install micromamba, mamba or conda))
	$(CONDA) create --quiet --yes --prefix $(CURDIR)/$@ --override-channels --channel conda-forge seaweedfs=4.18
