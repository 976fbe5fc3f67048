# shellcheck shell=bash
# shellcheck disable=SC2154  # root comes from common.sh
# Runs and times the stages of scripts/test, which defines run_stage_commands STAGE.

stage_directory=$root/build/stages
background_pids=()

reset_stage_results() { rm -rf "$stage_directory"; }

run_stage() (
  set -e
  [[ ${STAGE_OUTPUT:-} != log ]] || exec &>"$stage_directory/$1.log"
  run_stage_commands "$1"
)

# run_stages STAGE...: runs all of them, and exits with 1 if one failed. Do not call it in a
# condition, where Bash ignores `set -e`. With STAGE_OUTPUT=log, each writes to its own log file.
run_stages() {
  local stage start_seconds result failure_count=0 TIMEFORMAT='%0R %0U %0S'
  mkdir -p "$stage_directory"
  for stage in "$@"; do
    log_info "== $stage: started"
    start_seconds=$EPOCHSECONDS
    set +e
    { time run_stage "$stage" 2>&3; } 3>&2 2>"$stage_directory/$stage.time"
    case $? in
      0) result=passed ;;
      *) result=FAILED failure_count=$((failure_count + 1)) ;;
    esac
    set -e
    echo "$start_seconds $stage $result $(tail -n 1 "$stage_directory/$stage.time")" >>"$stage_directory/results"
    log_info "== $stage: $result in $((EPOCHSECONDS - start_seconds)) s"
  done
  ((failure_count == 0)) || exit 1
}

# start_background_stages other|idle STAGE...: runs them in sequence, with that scheduling policy.
start_background_stages() {
  # Bash starts background commands with SIGINT ignored, and Ctrl-C must stop these too.
  STAGE_OUTPUT=log env --default-signal=INT chrt "--$1" 0 "$root/scripts/test" --stage "${@:2}" &
  background_pids+=($!)
}

# Fails if one of them failed.
wait_for_background_stages() {
  local pid status=0
  for pid in "${background_pids[@]}"; do wait "$pid" || status=1; done
  background_pids=()
  return "$status"
}

# Prints the logs of the background stages that failed, and a table of all stages.
report_stage_results() {
  local first_start_seconds start_seconds stage result elapsed user system rows=()
  wait_for_background_stages || true
  while read -r start_seconds stage result elapsed user system; do
    if [[ $result == FAILED && -f $stage_directory/$stage.log ]]; then
      log_info "== $stage: output"
      cat "$stage_directory/$stage.log" >&2
    fi
    : "${first_start_seconds:=$start_seconds}"
    rows+=("$stage" "$result" $((start_seconds - first_start_seconds)) "$elapsed" $((user + system)))
  done < <(sort -n "$stage_directory/results")
  printf '%-14s %-7s %8s %10s %6s\n' stage result start_s elapsed_s cpu_s "${rows[@]}" >&2
  log_info "Total: $SECONDS s. The logs of the background stages are in $stage_directory."
}
