# Every script about a task starts with these arguments and functions.
workspace=$1 tag=$2 task=$3
shift 3

# list_jobs prints ID|STATE|REASON|PARTITIONS|NAME for the workspace's jobs. They are found by
# their tag or their folder, so that none depends on somebody having noted its id.
list_jobs() {
  local all id state reason partitions wckey folder name
  all=$(squeue --all --noheader --user="$(id -u)" --format='%i|%T|%r|%P|%w|%Z|%j') || return
  while IFS='|' read -r id state reason partitions wckey folder name; do
    if [[ $wckey == "$tag" || $folder/ == "$workspace"/* ]]; then
      printf '%s|%s|%s|%s|%s\n' "$id" "$state" "$reason" "$partitions" "$name"
    fi
  done <<<"$all"
}

# processes prints the ids of the task's processes, those that have left its process group too.
processes() {
  grep -lszxF "SWEEPBOT_TASK=$task" /proc/[0-9]*/environ | cut -d/ -f3
}

# end_processes takes the task's process group as -ID, where that is known.
end_processes() {
  local signal ids
  for signal in TERM - - - - - - - - - KILL KILL KILL; do
    ids=$(processes)
    if [[ -z $ids ]]; then break; fi
    if [[ $signal != - ]]; then kill "-$signal" -- "$@" $ids 2>/dev/null || true; fi
    sleep 0.5
  done
  kill -KILL -- "$@" 2>/dev/null || true
}

# cancel_jobs succeeds once Slurm itself says that none is left.
cancel_jobs() {
  local jobs ids
  for _ in {1..20}; do
    if jobs=$(list_jobs); then
      ids=$(grep -v '^[^|]*|COMPLETING|' <<<"$jobs" | cut -d'|' -f1)
      if [[ -z $ids ]]; then return 0; fi
      # The range of an array is left out, since scancel cannot read all its forms.
      scancel $(cut -d_ -f1 <<<"$ids") || true
    fi
    sleep 0.5
  done
  return 1
}

# replace_file writes $2 to the file $1, so that no reader sees a part of it.
replace_file() {
  printf '%s\n' "$2" >"$1.$$" && mv -f "$1.$$" "$1"
}
