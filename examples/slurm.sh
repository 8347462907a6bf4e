#!/usr/bin/env bash
# One study on one node: sbatch examples/slurm.sh study.yaml results
# If compute nodes have no internet, run `phyloglot fetch ENCODER` on the login node first.
#SBATCH --job-name=phyloglot
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=16
#SBATCH --mem=48G
#SBATCH --gres=gpu:1
#SBATCH --time=12:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@120

phyloglot run "$1" -o "$2" &
run=$!
stop() { kill -TERM "$run"; wait "$run"; }
trap 'stop; scontrol requeue "$SLURM_JOB_ID"' USR1  # two minutes before the time limit
trap stop TERM
wait "$run"
