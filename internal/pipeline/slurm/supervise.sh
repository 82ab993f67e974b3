# The supervisor runs a task's command apart from any connection. It ends the command when it is told
# to, or when the heartbeat has stood still for $patience seconds. It then cancels the Slurm jobs.
log=$1 patience=$2

# A start that is sent again, or that arrives after a stop, finds the task claimed.
mkdir "$task/claimed" 2>/dev/null || exit 0
trap 'outcome=stopped' HUP INT TERM

set -m # The command gets a process group of its own.
(
  SWEEPBOT_TASK=$task bash "$task/command" >>"$log" 2>&1
  replace_file "$task/exit" $?
) &
command=$!
set +m

outcome='' heard=$SECONDS last=''
while [[ -z $outcome ]] && kill -0 "$command" 2>/dev/null; do
  echo "$SECONDS" >"$task/alive"
  beat=$(cat "$workspace/heartbeat")
  if [[ $beat != "$last" ]]; then last=$beat heard=$SECONDS; fi
  if [[ -e $task/stop ]]; then
    outcome=stopped
  elif ((SECONDS - heard > patience)); then
    outcome=abandoned
  else
    sleep 1 &
    wait -n
  fi
done
outcome=${outcome:-$(cat "$task/exit")}

end_processes "-$command"
# Slurm's controller may be down for a while, and the jobs would outlast that.
for _ in {1..360}; do
  if cancel_jobs; then break; fi
  echo "$SECONDS" >"$task/alive"
done
replace_file "$task/outcome" "${outcome:-stopped}"
