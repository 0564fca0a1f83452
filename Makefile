# Thin wrappers: each sets up what it needs. `make run ARGS="-k cache"` passes arguments on.
PYTHON ?= python3
VENV := .venv

.PHONY: run test machine

run: $(VENV)/.kindpull machine
	$(VENV)/bin/kindpull run $(ARGS)

test: $(VENV)/.tox machine
	$(VENV)/bin/tox run $(ARGS)

machine:
	@.ci/ensure-docker
	@.ci/ensure-mmdebstrap

$(VENV)/bin/pip:
	@$(PYTHON) -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || \
	  { echo "Install Python 3.11 or later with venv (Debian, Ubuntu: python3-venv), or set PYTHON." >&2; exit 3; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.kindpull: pyproject.toml .ci/requirements.lock | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet --constraint .ci/requirements.lock --editable .
	@touch $@

$(VENV)/.tox: | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet 'tox>=4.22'
	@touch $@
