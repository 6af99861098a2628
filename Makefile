# Every target sets up what it needs inside this folder: .venv, and .tools if no Redis is found.
# `make PYTHON=/path/to/python ...` picks the interpreter for a new .venv.

BIN := $(CURDIR)/.venv/bin

.PHONY: demo test lint redis npm-client clean

demo: .venv/installed redis
	.venv/bin/streamnb demo

# The demo compiles the model's loops once, which each test process would otherwise do for itself.
test: .venv/installed-dev redis
	.venv/bin/streamnb demo >/dev/null
	PATH="$(BIN):$$PATH" .venv/bin/pytest -n 3 --dist worksteal

lint: .venv/installed-dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy streamnb
	.venv/bin/mypy --explicit-package-bases deploy/grafana/*.py
	.venv/bin/lint-imports

redis: .venv/installed
	@sh tools/ensure-redis.sh

npm-client:
	npm install --silent --prefix tests --engine-strict --no-package-lock --ignore-scripts

clean:
	rm -rf .venv .tools tests/node_modules

.venv/bin/pip:
	@PYTHON="$(PYTHON)" sh tools/make-venv.sh

.venv/installed: pyproject.toml | .venv/bin/pip
	.venv/bin/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/installed-dev: .venv/installed
	.venv/bin/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@
