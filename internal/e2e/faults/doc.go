// Package faults tests the real binary while people keep it busy, its processes
// are killed, and a simulated GitHub and GitLab lose webhooks and give bad replies.
//
// The short form runs by default. For the long one:
//
//	go test ./internal/e2e/faults -v -run TestFaults -timeout 30m -long -seed 7
//
// Where SWEEPBOT_TEST_POSTGRES is set, two replicas share that server. The flag
// -artifacts keeps their logs. A seed fixes what each person, runner and fault
// chooses, but not how these interleave with the bot.
package faults
