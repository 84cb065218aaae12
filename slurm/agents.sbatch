#!/usr/bin/env bash
# Runs a Squall agent in each task of a job array, until the coordinator has no work left.
#
#   sbatch --array=1-20 agents.sbatch --connect tcp://HOST:PORT --key FILE -i NAME=DIR
#
# The arguments go to `squall agent`. SQUALL names the program, if it is not on the PATH.
#
#SBATCH --job-name=squall
#SBATCH --output=squall-%A_%a.log
#SBATCH --open-mode=append
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=2
#SBATCH --mem-per-cpu=1500M
#SBATCH --time=8:00:00
#SBATCH --requeue
#SBATCH --signal=B:TERM@60
set -euo pipefail

task=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}-${SLURM_ARRAY_TASK_ID:-0}
folder=$(mktemp -d "${TMPDIR:-/tmp}/squall-agent-$task-XXXXXX")
trap 'rm -rf "$folder"' EXIT

# A trial keeps two cores busy.
"${SQUALL:-squall}" agent --dir "$folder" --name "slurm-$task" --slots $(((${SLURM_CPUS_PER_TASK:-1} + 1) / 2)) \
    --exit-when-idle "$@" &
agent=$!

# Slurm sends SIGTERM at pre-emption, at scancel and before the time limit. The agent then hands its leases back.
trap 'kill -TERM "$agent" 2>/dev/null || true' TERM
wait "$agent" || { (($? > 128)) && wait "$agent"; }
