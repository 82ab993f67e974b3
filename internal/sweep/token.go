package sweep

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// token is derived, not random, so that a database restored from before the
// request was planned arrives at the same one, and finds the run instead of
// sending it again. It covers the tasks' code, so it never finds a run of other code.
func (s *Sweep) token(run *Run, seed string) string {
	hash := sha256.New()
	fmt.Fprintln(hash, s.Pull, s.Purpose, seed)
	for _, task := range run.Tasks {
		fmt.Fprintln(hash, task.ID, task.Fingerprint.code())
	}
	token := fmt.Sprintf("sweep%d-run%d.%.6x", s.Number, run.Number, hash.Sum(nil))
	if s.Pull == 0 {
		return token
	}
	return fmt.Sprintf("pr%d-%s", s.Pull, token)
}

// tokenKey is the part of the token that identifies the run. The numbers before
// it are for people, and a restored database may assign them differently.
func (r *Run) tokenKey() string {
	_, key, _ := strings.Cut(r.Token, ".")
	return key
}

// TokenIn reports whether a text, such as a title, holds the run's token.
func (r *Run) TokenIn(text string) bool {
	return r.Token != "" && strings.Contains(text, "."+r.tokenKey())
}
