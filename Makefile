BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
# The tests start hundreds of Pythons, and each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE
# .ci/run sets these two: an option of scripts/setup, and the needs that verify must have.
SETUP ?=
REQUIRE ?=

.PHONY: lab test lesson lint setup

lab: setup
	$(BIN)/memclinic lab

# Tests often wait for a browser or a child, so three at once keep two cores busy.
test: lint
	$(BIN)/pytest --numprocesses=3 --dist=loadfile --no-loadscope-reorder --durations=20
	$(BIN)/memclinic verify $(addprefix --require=,$(REQUIRE))

# make lesson N=03
lesson: setup
	$(if $(N),,$(error Name the lesson: make lesson N=03))
	$(BIN)/memclinic build
	$(BIN)/memclinic verify $(N)
	$(BIN)/memclinic verify $(N) --mutants

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

setup: .venv/.ready$(SETUP)

.venv/.ready$(SETUP): environment.yml pyproject.toml scripts/setup
	scripts/setup $(SETUP)
	touch $@ .venv/.ready
