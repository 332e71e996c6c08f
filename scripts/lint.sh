#!/usr/bin/env bash
# Runs every linter, on the given files or on all. clang-tidy needs a configured build/ folder.
# Usage: scripts/lint.sh [FILE..]
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
if (($# > 0)); then
  mapfile -t files < <(realpath --relative-to "$root" "$@")
else
  mapfile -t files < <(git -C "$root" ls-files --cached --others --exclude-standard)
fi
cd "$root"
PATH=$root/.venv/bin:$PATH

# check PATTERN COMMAND..: runs the command on the files that match, and remembers a failure.
status=0
check() {
  local pattern=$1 matching
  shift
  mapfile -t matching < <(printf '%s\n' "${files[@]}" | grep -E "$pattern")
  ((${#matching[@]} == 0)) || "$@" "${matching[@]}" || status=1
}

# Prints the translation units that hold the given sources. Those of a unity build hold a whole module each.
# shellcheck disable=SC2317  # called through check
units_of() {
  local units source
  mapfile -t units < <(sed -n 's|^ *"file": "\(.*\)",\?$|\1|p' build/compile_commands.json)
  for source in "${@/#/$root/}"; do
    printf '%s\n' "${units[@]}" | grep -Fx "$source" && continue
    grep -lFx "#include \"$source\"" "${units[@]}" && continue
    # An optional part that this build leaves out. CI builds them all.
    echo "warning: build/ does not compile $source, so clang-tidy cannot check it" >&2
    [[ -z ${CI:-} ]] || return 1
  done
}

# shellcheck disable=SC2317  # called through check
tidy() {
  units_of "$@" | sort -u | xargs -r -d '\n' -P "$(nproc)" -n 1 clang-tidy-22 -p build --config-file=.clang-tidy \
    --quiet --extra-arg=-w --extra-arg=-fno-caret-diagnostics
}

check '\.(h|cpp|comp|glsl)$' clang-format --dry-run --Werror
check '\.sh$|^\.ci/run$' shellcheck
check '\.py$' ruff check --quiet
check '\.py$' ruff format --quiet --diff
check '^(app|scripts)/.*\.py$' mypy --no-error-summary
check '\.cpp$' tidy
exit $status
