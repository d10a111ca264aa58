# Sourced by the other scripts: install this checkout into .venv, with the extras in $1.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

venv="${TOSA_PY_VENV:-.venv}"
python="${PYTHON:-python3}"
stamp="$venv/installed-${1:-base}"
if [ ! "$stamp" -nt pyproject.toml ]; then
  if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "tosa-py needs Python 3.11 or later; name one with PYTHON=..." >&2
    exit 1
  fi
  echo "Installing tosa-py into $venv ..." >&2
  [ -x "$venv/bin/pip" ] || "$python" -m venv "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check --editable ".${1:+[$1]}"
  touch "$stamp"
fi
PATH="$(cd "$venv/bin" && pwd):$PATH"
