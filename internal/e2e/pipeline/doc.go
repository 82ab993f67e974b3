// Package pipeline tests the multi-node pipeline as it is shipped: the real binary, on a real Slurm and sshd
// on loopback, by itself and under gitlab-ci-local. enroot and the measurements are simulated.
//
// The tests skip where those programs are missing. `.ci/run` installs them.
package pipeline
