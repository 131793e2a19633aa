PYTHON ?= python3
CONDA ?= $(if $(shell command -v micromamba),micromamba,conda)
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
PYTEST := $(BIN)/python -m pytest --nbval --nbval-current-env -n auto --maxprocesses 4 --dist loadscope
LOWEST_FLAGS ?= -n auto --maxprocesses 4 --dist loadscope
LOWEST_TESTS ?= notebooks tests/sql tests/views tests/instructor tests/history tests/test_*.py \
	tests/judge/test_compare.py tests/judge/test_written_scripts.py

.PHONY: lab test test-all test-conda test-lowest lint book site full-size assumptions notebooks constraints

# Open the first lesson.
lab: $(VENV)/installed
	$(BIN)/pgsim lab . $(LAB_FLAGS)

# Tests that need PostgreSQL or a browser say so and skip if there is none.
test: $(VENV)/installed
	$(PYTEST)

test-all: $(VENV)/installed-dev test-conda test-lowest
	$(PYTEST) -m "slow or not slow"

test-conda:
	rm -rf .conda
	$(CONDA) env create --yes --quiet --prefix "$(CURDIR)/.conda" --file environment.yml
	.conda/bin/python -m pytest --nbval --nbval-current-env notebooks exercises

# The oldest release of each library that pyproject.toml allows. The oldest Python suits them best.
test-lowest:
	rm -rf .lowest
	$(PYTHON) -m venv .lowest
	.lowest/bin/python -m pip install --quiet uv
	.lowest/bin/uv pip install --quiet --python .lowest --resolution lowest-direct \
		--editable '.[test,postgres,instructor,book]' 'hatchling>=1.27'
	.lowest/bin/python -m pytest --nbval --nbval-current-env $(LOWEST_FLAGS) $(LOWEST_TESTS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The course to read offline, in book/.
book: $(VENV)/installed-dev
	$(BIN)/python tools/build_book.py book

# The book, and the course running in a browser, in site/. Needs npm.
site: $(VENV)/installed-dev
	$(BIN)/python tools/build_book.py --live site

# Rerun whichever of the experiments at their original size the engine has drifted from.
full-size: $(VENV)/installed
	$(BIN)/pgsim reproduce --full --record data/full-size.json

# Rerun the scale models under each other assumption.
assumptions: $(VENV)/installed
	$(BIN)/python tools/vary_assumptions.py

# Run the lessons and save their outputs, which the tests then hold them to.
notebooks: $(VENV)/installed-dev
	$(BIN)/pgsim reproduce --json > $(VENV)/scoreboard.json
	mv $(VENV)/scoreboard.json data/
	$(BIN)/python tools/refresh_notebooks.py notebooks/*.ipynb exercises/source/*/*.ipynb
	$(BIN)/python tools/release_exercises.py
	$(BIN)/python tools/draw_readme_picture.py

# Pin every dependency afresh. Needs uv.
constraints: $(VENV)/installed-dev
	printf 'hatchling\neditables\n' | uv pip compile pyproject.toml - --all-extras --universal \
		--python-version 3.11 --no-header --no-annotate --quiet --output-file constraints.txt
	$(BIN)/python tools/site_wheels.py

$(VENV)/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"pgsim needs Python 3.11 or later. Name one with: make lab PYTHON=python3.12")'
	@echo "Installing into $(VENV). This takes a minute or two, once."
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) hatchling editables
	$(INSTALL) --no-build-isolation --editable '.[test]'
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(INSTALL) --no-build-isolation --editable '.[test,dev,postgres,instructor,book,site]'
	touch $@
