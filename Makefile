PYTHON ?= python3
VENV ?= .venv

.PHONY: demo gallery test lint

demo: $(VENV)/.core
	$(VENV)/bin/pellucid demo -o demo.png

# Renders the manual's pictures again: each example that has one in the gallery, the demo, and the contact sheet.
gallery: BIN = $(abspath $(VENV))/bin
gallery: $(VENV)/.core
	cd docs/gallery && for picture in *.jpg; do \
	    if [ $$picture = demo.jpg ]; then "$(BIN)/pellucid" demo -o demo.jpg; \
	    else "$(BIN)/python" ../../examples/$${picture%.jpg}.py; fi || exit; \
	done
	scratch=$$(mktemp -d) && trap 'rm -r "$$scratch"' EXIT && cd "$$scratch" && \
	"$(BIN)/python" "$(CURDIR)/examples/data_set.py" 2 && \
	"$(BIN)/python" -c 'import sys, PIL.Image as I; I.open("contact-sheet.png").save(sys.argv[1], quality=88)' \
	    "$(CURDIR)/docs/images/labels.jpg"

test: $(VENV)/.dev
	$(VENV)/bin/python -m pytest

lint: $(VENV)/.dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports --no-cache

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml | $(VENV)/pyvenv.cfg
	$(VENV)/bin/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(VENV)/pyvenv.cfg
	$(VENV)/bin/python -m pip install --quiet --editable ".[dev]"
	touch $@
